// The instruments in the headset: a dashboard below the line of sight, with buttons to point at.

import * as THREE from "../three/three.module.js";
import { COLOURS } from "../display.js";
import { LIVE_TEXTURE } from "./screen.js";

const [WIDTH, HEIGHT, EDGE] = [1280, 600, 32];
const WIDTH_M = 1.2; // about one of its pixels to each of a headset's
const BUTTONS_Y = 486;
const FILLS = { take_off: "#11794f", ask_stop: "#8f2420", stop: "#8f2420" };
const TITLES = { take_off: "Hold to take off", hold: "Hold", land: "Land", home: "Home", ask_stop: "Stop motors", stop: "Hold to stop the motors", cancel_stop: "Keep them running" };

export class Panel extends THREE.Group {
  #pen = Object.assign(document.createElement("canvas"), { width: WIDTH, height: HEIGHT }).getContext("2d", { willReadFrequently: true });
  #texture = Object.assign(new THREE.CanvasTexture(this.#pen.canvas), LIVE_TEXTURE);
  #overAll = { transparent: true, depthTest: false };
  #face = new THREE.Mesh(new THREE.PlaneGeometry(WIDTH_M, (WIDTH_M * HEIGHT) / WIDTH), new THREE.MeshBasicMaterial({ map: this.#texture, ...this.#overAll }));
  #rays = [0, 1].map(() => new THREE.Mesh(new THREE.BoxGeometry(0.003, 0.003, 1).translate(0, 0, -0.5), new THREE.MeshBasicMaterial(this.#overAll)));
  #actions = [];
  #pointed = [];

  constructor() {
    super();
    this.#face.position.set(0, -0.66, -1.05);
    this.#face.rotation.x = -0.55;
    this.#face.renderOrder = 2;
    for (const ray of this.#rays) ray.renderOrder = 3;
    this.add(this.#face, ...this.#rays);
  }

  /** The action under a controller's ray, which shows only while it meets the panel. */
  pointAt(side, transform) {
    const ray = this.#rays[side];
    let hit = null;
    if (transform) {
      const { position: p, orientation: q } = transform;
      ray.position.set(p.x, p.y, p.z);
      ray.quaternion.set(q.x, q.y, q.z, q.w);
      ray.updateWorldMatrix(true, false);
      this.#face.updateWorldMatrix(false, false);
      const caster = new THREE.Raycaster(ray.getWorldPosition(new THREE.Vector3()), ray.getWorldDirection(new THREE.Vector3()).negate());
      [hit] = caster.intersectObject(this.#face);
    }
    ray.visible = Boolean(hit);
    if (hit) ray.scale.z = hit.distance;
    const isOnButtons = hit && (1 - hit.uv.y) * HEIGHT > BUTTONS_Y;
    return (this.#pointed[side] = isOnButtons ? this.#actions[Math.floor(hit.uv.x * this.#actions.length)] : null);
  }

  show(shown, controls) {
    const { flight } = shown;
    this.#pen.clearRect(0, 0, WIDTH, HEIGHT);
    this.#box(0, 0, WIDTH, HEIGHT, "rgb(11 18 29 / 0.92)");
    this.#box(EDGE, 0, WIDTH - 2 * EDGE, 8, COLOURS[shown.tone]);
    const [title, tone, lines] = shown.isConfirming
      ? ["Stop the motors?", "bad", ["If it is in the air, it will fall", ""]]
      : [shown.title, shown.tone, [shown.alerts[0] ?? shown.detail, shown.prompt]];
    this.#text(title, WIDTH / 2, 70, 54, tone, "center");
    this.#text(lines[0], WIDTH / 2, 116, 32, shown.alerts.length ? "bad" : "muted", "center");
    this.#text(lines[1], WIDTH / 2, lines[0] ? 158 : 126, 34, "ink", "center");
    if (flight && shown.isLive) shown.isGrounded ? this.#checks(flight.checks) : this.#instruments(shown);
    this.#buttons(shown, controls);
    this.#texture.needsUpdate = true;
  }

  #checks(checks) {
    checks.forEach(({ name, tone, text }, row) => {
      this.#text(name, 400, 232 + 50 * row, 34, tone, "right");
      this.#text(text, 424, 232 + 50 * row, 32, "muted", "left", WIDTH - 424 - EDGE);
    });
  }

  #instruments({ flight, gauges, guard }) {
    const column = (index, count) => EDGE + ((index + 0.5) * (WIDTH - 2 * EDGE)) / count;
    gauges.forEach(({ name, value, unit, tone }, index) => {
      this.#text(`${name}, ${unit}`, column(index, gauges.length), 208, 26, "muted", "center");
      this.#text(value, column(index, gauges.length), 272, 64, tone === "idle" ? "ink" : tone, "center");
    });
    [[guard, guard.reason], [flight.trust, flight.trust.text]].forEach(([{ title, tone }, text], index) => {
      this.#text(title, column(index, 2), 330, 36, tone, "center");
      this.#text(text, column(index, 2), 364, 26, "muted", "center", WIDTH / 2 - 2 * EDGE);
    });
    flight.learned.forEach(({ name, value, spread }, index) => {
      this.#text(name, column(index, flight.learned.length), 422, 24, "muted", "center", 196);
      this.#text(`${value} ${spread}`, column(index, flight.learned.length), 452, 22, "ink", "center", 186);
    });
  }

  #buttons(shown, controls) {
    const usual = shown.isGrounded ? ["take_off", "hold"] : shown.isFlownByOthers ? [] : ["hold", "land", "home"];
    this.#actions = !shown.canFly ? ["view"] : shown.isConfirming ? ["cancel_stop", "stop"] : [...usual, "view", "ask_stop"];
    const width = WIDTH / this.#actions.length;
    this.#actions.forEach((action, index) => {
      const [x, y] = [index * width + 12, BUTTONS_Y];
      const fill = action === "take_off" && !shown.isReady ? null : FILLS[action];
      this.#box(x, y, width - 24, 98, fill ?? "#263243");
      if (this.#pointed.includes(action)) this.#box(x, y, width - 24, 98, "rgb(255 255 255 / 0.15)");
      this.#box(x, y, (width - 24) * controls.progress(action), 98, "rgb(255 255 255 / 0.4)");
      this.#text(TITLES[action] ?? shown.viewName, x - 12 + width / 2, y + 44, 34, "ink", "center", width - 40);
      this.#text(controls.headset.labels[action], x - 12 + width / 2, y + 80, 24, "ink", "center");
    });
  }

  #box(x, y, width, height, colour) {
    const pen = this.#pen;
    pen.fillStyle = colour;
    pen.beginPath();
    pen.roundRect(x, y, width, height, 22);
    pen.fill();
  }

  #text(text, x, y, size, tone, textAlign, maxWidth = WIDTH - 2 * EDGE) {
    const font = `${size > 32 ? 600 : 400} ${size}px system-ui, sans-serif`;
    Object.assign(this.#pen, { font, textAlign, fillStyle: COLOURS[tone] }).fillText(text, x, y, maxWidth);
  }
}
