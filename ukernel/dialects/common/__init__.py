"""The meanings that several dialects share. No op is defined here: a dialect spells them."""
