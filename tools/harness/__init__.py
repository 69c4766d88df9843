"""What the benchmark and the execution tests share. It needs only the C API."""
