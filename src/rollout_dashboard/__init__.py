"""Read what the model wrote in any RL, SFT, DPO or eval run.

The public surface is the command line, `run.json` and the documented HTTP routes.
Every Python module here is internal.
"""

__version__ = "0.1.0"
