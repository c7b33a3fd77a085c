// The socket to the server: pairing, the server's clock, and connecting again.

const RETRY_MS = 500;
const SILENCE_S = 0.7; // the server reports at least every 0.2 s
const GIVE_UP_S = 3;
const CLOCK_SAMPLES = 50;
const MAX_UNSENT_BYTES = 2048;

export const localS = () => performance.now() / 1000;

export function openSocket(path) {
  return new WebSocket(new URL(path, location.href.replace(/^http/, "ws")));
}

export class Link {
  report = null;
  refusal = ""; // of the last try at pairing
  #socket;
  #sequence = 0;
  #heardS = -Infinity;
  #offsetsS = [];
  #offsetS = 0;

  constructor(onReport) {
    this.onReport = onReport;
    this.#connect();
    setInterval(() => this.#watch(), RETRY_MS);
  }

  get token() {
    return localStorage.getItem("token") ?? "";
  }

  get isLive() {
    return this.#socket.readyState === WebSocket.OPEN && this.#offsetsS.length > 0 && this.ageS < SILENCE_S;
  }

  get ageS() {
    return localS() - this.#heardS;
  }

  /** A time of ours on the server's clock, behind by the quickest recent way from there to here. */
  serverS(atS = localS()) {
    return atS + this.#offsetS;
  }

  pair(code) {
    this.#send({ kind: "pair", code });
  }

  order(command) {
    this.#send({ kind: "order", command, sent_s: this.serverS() });
  }

  input(fields) {
    // What waits behind a stalled connection would only be refused as late.
    if (this.#socket.bufferedAmount < MAX_UNSENT_BYTES) this.#send({ kind: "input", sent_s: this.serverS(), ...fields });
  }

  #send(message) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    this.#socket.send(JSON.stringify({ ...message, sequence: this.#sequence++ }));
  }

  #connect() {
    this.#offsetsS = [];
    this.#heardS = localS();
    this.#socket = openSocket("flight");
    this.#socket.onopen = () => this.token && this.#send({ kind: "pair", token: this.token });
    this.#socket.onmessage = ({ data }) => this.#hear(JSON.parse(data));
  }

  #hear(report) {
    this.#heardS = localS();
    this.#offsetsS = [...this.#offsetsS.slice(1 - CLOCK_SAMPLES), report.stamp - this.#heardS];
    this.#offsetS = Math.max(...this.#offsetsS);
    if (report.pairing) {
      this.refusal = report.pairing.refused ?? "";
      if (report.pairing.token) localStorage.setItem("token", report.pairing.token);
    }
    this.report = report;
    this.onReport(report);
  }

  #watch() {
    if (this.#socket.readyState !== WebSocket.CLOSED && this.ageS < GIVE_UP_S) return;
    this.#socket.onmessage = null;
    this.#socket.close();
    this.#connect();
  }
}
