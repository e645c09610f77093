"""What is measured. Each function runs in a fresh process and returns its figures."""
