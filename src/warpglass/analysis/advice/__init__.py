"""What to change in a kernel, and what each change gains when the launch is simulated again."""
