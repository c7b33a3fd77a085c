// Fetches and decodes the camera's frames, away from the thread that draws.
// It asks for the next only once it has the last, so none can queue.

import { localS, openSocket } from "./link.js";

const RETRY_MS = 500;
const GIVE_UP_S = 3;
const STAMP_BYTES = 8;

let [socket, heardS] = [null, 0];

function connect(token) {
  const mine = (socket = openSocket("camera"));
  const ask = () => mine.readyState === WebSocket.OPEN && mine.send(token);
  heardS = localS();
  mine.binaryType = "arraybuffer";
  mine.onopen = ask;
  mine.onmessage = async ({ data }) => {
    heardS = localS();
    const jpeg = new Blob([new Uint8Array(data, STAMP_BYTES)], { type: "image/jpeg" });
    // A damaged frame is skipped, and the last good one goes on ageing.
    const bitmap = await createImageBitmap(jpeg, { imageOrientation: "flipY" }).catch(() => null);
    if (bitmap) postMessage({ bitmap, stampS: new DataView(data).getFloat64(0, true) }, [bitmap]);
    ask();
  };
}

onmessage = ({ data: token }) => {
  connect(token);
  setInterval(() => {
    if (socket.readyState <= WebSocket.OPEN && localS() - heardS < GIVE_UP_S) return;
    socket.close();
    connect(token);
  }, RETRY_MS);
};
