"""Records single executions op by op, for the views that tell their story."""
