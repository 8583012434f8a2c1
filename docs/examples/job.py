"""Queue a video for a timeline, and wait for it. Usage: python job.py VIDEO"""

import json
import os
import sys
import time
from pathlib import Path

import httpx

headers = {"Authorization": f"Bearer {os.environ.get('ACTIOND_API_KEY', 'none')}"}
api = httpx.Client(base_url=os.environ.get("ACTIOND_URL", "http://127.0.0.1:8000"), headers=headers, timeout=60)

with Path(sys.argv[1]).open("rb") as video:
    job = api.post("/jobs", files={"file": video}, data={"timeline": True}).raise_for_status().json()
while job["status"] in ("queued", "running"):
    time.sleep(0.5)
    job = api.get(f"/jobs/{job['id']}").raise_for_status().json()
print(json.dumps(job["result"] or job["error"]))
