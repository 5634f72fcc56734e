"""Small heads that teach the frozen encoder a user's own pictures and sounds."""
