"""Who may use the app, and how an export hides names."""
