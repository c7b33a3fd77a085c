"""An MJPEG camera on a loopback port."""

import io
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image

COLOUR = (200, 30, 160)


def jpeg(number, **options):
    image, file = Image.new("RGB", (160, 90), COLOUR), io.BytesIO()
    image.save(file, "JPEG", comment=f"frame {number};", **options)
    return file.getvalue()


class Stream(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(ConnectionError):
            while not self.server.is_off:
                self.server.frames += not self.server.is_frozen
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg(self.server.frames) + b"\r\n"
                )
                time.sleep(0.03)

    def log_message(self, *_):
        pass


@contextmanager
def camera():
    """With its `url`. While `is_frozen`, it repeats one frame."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Stream) as server:
        server.frames, server.is_frozen, server.is_off = 0, False, False
        server.url = f"http://127.0.0.1:{server.server_port}/stream"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.is_off = True
            server.shutdown()
