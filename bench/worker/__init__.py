"""The only code that imports torch. It runs in the measured build, and needs nothing installed there."""
