"""The parts of scripts/compare. To add a measurement, add a line to scenarios.py."""
