"""Proofs for every caller and every callee, over symbolic memory."""
