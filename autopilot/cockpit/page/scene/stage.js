// The renderer, and where the pilot's eye is. The eye turns with the nose, but never rolls or pitches with it.

import * as THREE from "../three/three.module.js";
import { UP } from "./axes.js";
import { Panel } from "./panel.js";
import { Screen } from "./screen.js";
import { Sharpness } from "./sharpness.js";
import { Vehicle } from "./vehicle.js";
import { FAR_M, World } from "./world.js";

export const [CHASE, FIRST_PERSON, CAMERA] = ["Chase", "First person", "Camera"];
const BEHIND = { flat: new THREE.Vector3(0, 1.7, 5.2), worn: new THREE.Vector3(0, 0.9, 4.6) }; // clear of the panel
const LOOK_DOWN_RAD = 0.2; // on a flat screen; a head does that for itself
const MIN_EYE_M = 0.3;
const FOV_DEG = { tall: 62, wide: 68 }; // the least that is seen each way

export class Stage {
  world = new World();
  vehicle = new Vehicle();
  screen = new Screen();
  panel = new Panel();
  sharpness = new Sharpness();
  #camera = new THREE.PerspectiveCamera(FOV_DEG.tall, 1, 0.1, FAR_M);
  #rig = new THREE.Group().add(this.#camera, this.screen, this.panel);
  #scene = new THREE.Scene().add(this.world, this.vehicle, this.#rig, new THREE.HemisphereLight("#ffffff", "#46566b", 3));

  constructor(canvas) {
    this.renderer = new THREE.WebGLRenderer({ canvas, antialias: true });
  }

  /** False if nothing could be drawn. */
  draw(view, cameraFovDeg) {
    const { renderer, vehicle } = this;
    const isWorn = renderer.xr.isPresenting;
    this.#rig.position.copy(view === CHASE ? this.#chaser(isWorn ? BEHIND.worn : BEHIND.flat) : vehicle.at);
    this.#rig.position.y = Math.max(this.#rig.position.y, MIN_EYE_M);
    this.#rig.rotation.y = -vehicle.headingRad;
    this.world.follow(vehicle.at);
    this.screen.visible = view === CAMERA;
    this.panel.visible = isWorn;
    if (!isWorn) this.#fit(view === CHASE ? LOOK_DOWN_RAD : 0, view === CAMERA ? cameraFovDeg : FOV_DEG.wide);
    renderer.render(this.#scene, this.#camera);
    return !renderer.getContext().isContextLost();
  }

  /** Behind the vehicle, but in front of any obstacle that would hide it. */
  #chaser(behind) {
    const { at, headingRad } = this.vehicle;
    const ray = new THREE.Ray(at, behind.clone().applyAxisAngle(UP, -headingRad).normalize());
    const met = new THREE.Vector3();
    const gapsM = this.world.boxes.map((box) => (ray.intersectBox(box, met) ? 0.85 * met.distanceTo(at) : Infinity));
    return ray.at(Math.min(behind.length(), ...gapsM), met);
  }

  #fit(downRad, wideDeg) {
    const [camera, canvas] = [this.#camera, this.renderer.domElement];
    const ratio = Math.min(devicePixelRatio, 2) * this.sharpness.share;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.ceil(side * ratio));
    if (canvas.width !== width || canvas.height !== height) this.renderer.setSize(width, height, false);
    const { degToRad, radToDeg } = THREE.MathUtils;
    camera.aspect = width / height;
    camera.fov = Math.max(FOV_DEG.tall, radToDeg(2 * Math.atan(Math.tan(degToRad(wideDeg) / 2) / camera.aspect)));
    camera.position.set(0, 0, 0);
    camera.rotation.set(-downRad, 0, 0);
    camera.updateProjectionMatrix();
  }
}
