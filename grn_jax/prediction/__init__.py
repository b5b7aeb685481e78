"""What a fitted network says about experiments that have not been made."""
