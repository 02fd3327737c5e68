"""Users' forecasters. Each is imported and run only in a process of its own, behind a proxy."""
