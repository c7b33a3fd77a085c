// The vehicle, moved on smoothly between reports, with its shadow and the way in which it would stop.

import * as THREE from "../three/three.module.js";
import { COLOURS } from "../display.js";
import { place, turn } from "./axes.js";

const MAX_AHEAD_S = 0.3; // beyond this, a still picture is more honest than a guess
const SMOOTHING_S = 0.08;
const ARM_M = 0.36;
const MIN_WAY_M = 1;
const BEADS = 48;

const paint = (color, options) => new THREE.MeshBasicMaterial({ color, ...options });
const glass = (color, opacity) => paint(color, { transparent: true, opacity, depthWrite: false, side: THREE.DoubleSide, forceSinglePass: true });
const flat = (geometry) => geometry.rotateX(-Math.PI / 2);

function airframe() {
  const [shell, carbon] = ["#f4f7fb", "#1c2430"].map((color) => new THREE.MeshLambertMaterial({ color }));
  const frame = new THREE.Group().add(new THREE.Mesh(new THREE.CapsuleGeometry(0.11, 0.24).rotateX(Math.PI / 2).scale(1, 0.65, 1), shell));
  const blades = [];
  for (const [x, z] of [[1, 1], [1, -1], [-1, 1], [-1, -1]]) {
    const arm = new THREE.Mesh(new THREE.BoxGeometry(0.045, 0.03, ARM_M * Math.SQRT2), carbon);
    arm.position.set((x * ARM_M) / 2, 0, (z * ARM_M) / 2);
    arm.rotation.y = Math.atan2(x, z);
    const blade = new THREE.Mesh(new THREE.BoxGeometry(0.42, 0.008, 0.04), carbon);
    // Green ahead and red behind, to show which way it faces.
    const ring = new THREE.Mesh(flat(new THREE.TorusGeometry(0.23, 0.016, 6, 32)), paint(z < 0 ? COLOURS.good : COLOURS.bad));
    const rotor = new THREE.Group().add(blade, ring, new THREE.Mesh(flat(new THREE.CircleGeometry(0.23, 24)), glass("#ffffff", 0.16)));
    rotor.position.set(x * ARM_M, 0.05, z * ARM_M);
    frame.add(arm, rotor);
    blades.push(blade);
  }
  return { frame, blades };
}

export class Vehicle extends THREE.Group {
  at = new THREE.Vector3();
  headingRad = 0;
  #airframe = airframe();
  #shadow = new THREE.Mesh(flat(new THREE.CircleGeometry(0.55, 24)), glass("#000000", 0.35));
  #plumb = new THREE.Mesh(new THREE.BoxGeometry(0.015, 1, 0.015).translate(0, 0.5, 0), glass("#ffffff", 0.35));
  #wayPaint = glass(COLOURS.good, 0.9);
  #beads = new THREE.InstancedMesh(new THREE.SphereGeometry(0.07, 8, 6), this.#wayPaint, BEADS);
  #stop = new THREE.Mesh(new THREE.TorusGeometry(0.75, 0.05, 6, 40), this.#wayPaint);
  #way = new THREE.Group().add(this.#beads, this.#stop);
  #pose = null;
  #isArmed = false;

  constructor() {
    super();
    this.#beads.frustumCulled = this.#way.visible = false;
    this.add(this.#airframe.frame, this.#shadow, this.#plumb, this.#way);
  }

  hear({ pose, way, guard, armed }, stampS) {
    this.#isArmed = armed;
    if (pose && pose.time !== this.#pose?.time) {
      const isFirst = !this.#pose;
      this.#pose = { ...pose, stampS, position: place(pose.position), velocity: place(pose.velocity), attitude: turn(pose.attitude) };
      if (isFirst) this.move(stampS, Infinity);
    }
    const points = way.map((point) => place(point).sub(place(way[0])));
    this.#way.visible = points.length > 1 && points.at(-1).length() > MIN_WAY_M;
    if (this.#way.visible) this.#lay(points, guard.tone);
  }

  move(nowS, stepS, isSeen = true) {
    const { frame, blades } = this.#airframe;
    if (this.#pose) {
      const { position, velocity, attitude, yaw, turn: turnRps, stampS } = this.#pose;
      // The smoothing lags, so it aims that much further on.
      const aheadS = Math.min(nowS - stampS, MAX_AHEAD_S) + SMOOTHING_S;
      const share = 1 - Math.exp(-stepS / SMOOTHING_S);
      const offRad = yaw + turnRps * aheadS - this.headingRad;
      this.at.lerp(position.clone().addScaledVector(velocity, aheadS), share);
      this.headingRad += share * Math.atan2(Math.sin(offRad), Math.cos(offRad));
      frame.quaternion.slerp(attitude, share);
    }
    frame.visible = this.#plumb.visible = isSeen;
    frame.position.copy(this.at).y = Math.max(this.at.y, 0.1);
    this.#way.position.copy(this.at).y -= isSeen ? 0 : 0.5; // or it would be seen end on
    this.#shadow.position.copy(this.at).y = this.#plumb.position.copy(this.at).y = 0;
    this.#stop.rotation.y = -this.headingRad; // it faces the pilot
    this.#plumb.scale.y = Math.max(this.at.y, 0.01);
    if (this.#isArmed) blades.forEach((blade, index) => (blade.rotation.y = 40 * nowS + index));
  }

  #lay(points, tone) {
    const line = new THREE.CurvePath();
    points.slice(1).forEach((point, index) => point.equals(points[index]) || line.add(new THREE.LineCurve3(points[index], point)));
    const count = Math.min(BEADS, Math.ceil(line.getLength() / 0.7));
    for (let bead = 0; bead < count; bead++) {
      const point = line.getPoint((bead + 1) / (count + 1));
      const size = 1 + point.length() / 15; // so that the far ones can be seen
      this.#beads.setMatrixAt(bead, new THREE.Matrix4().makeScale(size, size, size).setPosition(point));
    }
    this.#beads.count = count;
    this.#beads.instanceMatrix.needsUpdate = true;
    this.#stop.position.copy(points.at(-1));
    this.#stop.scale.setScalar(1 + points.at(-1).length() / 40);
    this.#wayPaint.color.set(COLOURS[tone]);
  }
}
