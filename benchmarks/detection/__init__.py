"""How well the default detector finds patients. Run it with `python -m benchmarks.detection DATA_FOLDER`."""
