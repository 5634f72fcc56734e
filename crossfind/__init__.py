"""Self-hosted any-to-any search over manuals, photos, recordings, videos and tickets."""

import os

# Each of these libraries reads its switch as it is imported, and every process of ours imports this package first.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0")
