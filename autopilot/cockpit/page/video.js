// The camera's newest frame, for as long as it is wanted.

export class Video {
  frame = null; // { bitmap, stampS }
  #worker = null;

  want(isWanted, token) {
    if (!isWanted) {
      this.#worker?.terminate();
      this.#worker = null;
    } else if (!this.#worker) {
      this.#worker = new Worker(new URL("video-worker.js", import.meta.url), { type: "module" });
      this.#worker.onmessage = ({ data }) => {
        this.frame?.bitmap.close();
        this.frame = data;
      };
      this.#worker.postMessage(token);
    }
  }
}
