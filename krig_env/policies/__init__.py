"""What a policy is, and how a name, a path or a function becomes one."""
