"""Send pictures over the WebSocket, and print a prediction for each. Usage: python live.py FRAME.jpg..."""

import json
import os
import sys
import time
from pathlib import Path

from websockets.sync.client import connect

url = os.environ.get("ACTIOND_URL", "http://127.0.0.1:8000").replace("http", "ws", 1)
headers = {"Authorization": f"Bearer {os.environ.get('ACTIOND_API_KEY', 'none')}"}

with connect(f"{url}/live?top_k=3", additional_headers=headers) as socket:
    for frame in sys.argv[1:]:
        socket.send(Path(frame).read_bytes())
        while (message := json.loads(socket.recv()))["type"] not in ("prediction", "error"):
            pass
        print(json.dumps(message))
        time.sleep(0.5)
