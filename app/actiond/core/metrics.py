"""Prometheus metrics. Each process exports its own."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800)

HTTP = Histogram("actiond_http_seconds", "Time to answer", ["method", "route", "status"], buckets=_SECONDS)
CACHE = Counter("actiond_cache_lookups", "Uploads to /classify, by whether the result was cached", ["outcome"])
QUEUE_DEPTH = Gauge("actiond_queue_depth", "Orders waiting for a worker", ["queue"])
QUEUE_WAIT = Histogram("actiond_queue_wait_seconds", "Time before a worker started", ["queue"], buckets=_SECONDS)
STAGE = Histogram("actiond_stage_seconds", "Time that a video waited for each stage", ["stage"], buckets=_SECONDS)
JOBS = Counter("actiond_jobs", "Jobs ended, by status", ["status"])
WEBHOOKS = Counter("actiond_webhook_attempts", "Webhook attempts, by outcome", ["outcome"])
CAMERA_LAG = Gauge("actiond_camera_lag_seconds", "From a frame's arrival to its prediction", ["camera"])
CAMERA_DROPS = Counter("actiond_camera_drops", "Times that frames were dropped to catch up", ["camera"])
CAMERA_ONLINE = Gauge("actiond_camera_online", "1 while the camera sends video", ["camera"])
