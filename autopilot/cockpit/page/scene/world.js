// What stands still: sky, ground, fence, obstacles and the landing spot.

import * as THREE from "../three/three.module.js";
import { place } from "./axes.js";

export const FAR_M = 3000;
const MAX_SEEN = 512;

const WORLD_POSITION = `
  varying vec3 at;
  void main() {
    vec4 local = vec4(position, 1.0);
    #ifdef USE_INSTANCING
      local = instanceMatrix * local;
    #endif
    at = (modelMatrix * local).xyz;
    gl_Position = projectionMatrix * viewMatrix * vec4(at, 1.0);
  }`;
// Lines a pixel wide, which fade where they would crowd.
const LINES = `
  varying vec3 at;
  float lines(float x) {
    float width = max(fwidth(x), 1e-5);
    return (1.0 - min(abs(fract(x - 0.5) - 0.5) / width, 1.0)) * (1.0 - smoothstep(0.03, 0.3, width));
  }
  float grid(vec2 p) { return max(lines(p.x), lines(p.y)); }
  vec3 hazed(vec3 colour) { return mix(vec3(0.79, 0.84, 0.89), colour, exp(-distance(at, cameraPosition) / 420.0)); }`;

const shaded = (body, options) => new THREE.ShaderMaterial({ vertexShader: WORLD_POSITION, fragmentShader: LINES + body, ...options });

/** Sky and ground in one pass, on a ball around the eye. */
const backdrop = () =>
  shaded(
    `void main() {
      vec3 ray = normalize(at - cameraPosition), haze = vec3(0.79, 0.84, 0.89);
      float range = max(cameraPosition.y, 0.05) / max(-ray.y, 1e-4);
      vec2 p = cameraPosition.xz + ray.xz * range;
      vec3 ground = vec3(0.16, 0.27, 0.25) + 0.06 * grid(p / 2.0) + 0.16 * grid(p / 10.0);
      vec3 sky = mix(haze, vec3(0.17, 0.36, 0.64), pow(max(ray.y, 0.0), 0.55));
      gl_FragColor = vec4(ray.y < 0.0 ? mix(haze, ground, exp(-range / 420.0)) : sky, 1.0);
    }`,
    { side: THREE.BackSide, depthWrite: false },
  );

/** Faces are told apart by their shade. A grid shows how far away they are, and glows where the vehicle is near. */
const masonry = (colour, vehicle) =>
  shaded(
    `uniform vec3 colour, vehicle;
    void main() {
      vec3 facing = abs(normalize(cross(dFdx(at), dFdy(at))));
      vec2 p = facing.y > 0.5 ? at.xz : facing.x > 0.5 ? at.zy : at.xy;
      float line = grid(p / 2.0), near = 1.0 - smoothstep(1.0, 9.0, distance(at, vehicle));
      vec3 lit = colour * (dot(facing, vec3(0.62, 1.0, 0.8)) * mix(0.72, 1.0, smoothstep(0.0, 9.0, at.y)) + 0.16 * line);
      gl_FragColor = vec4(hazed(mix(lit, vec3(1.0, 0.72, 0.3), near * (0.3 + 0.7 * line))), 1.0);
    }`,
    { uniforms: { colour: { value: new THREE.Vector3(...colour) }, vehicle: { value: vehicle } } },
  );

/** Hardly there from afar, and a net where the vehicle is near. */
const netting = (vehicle) =>
  shaded(
    `uniform vec3 vehicle;
    void main() {
      vec3 facing = normalize(cross(dFdx(at), dFdy(at)));
      bool level = abs(facing.y) > 0.5;
      vec2 p = level ? at.xz : vec2(dot(at.xz, vec2(-facing.z, facing.x)), at.y);
      float near = 1.0 - smoothstep(4.0, level ? 14.0 : 28.0, distance(at, vehicle));
      float far = level ? 0.0 : 0.45 * exp(-at.y / 1.2) + 0.04;
      gl_FragColor = vec4(1.0, 0.66, 0.2, far + near * (0.12 + 0.75 * grid(p / 2.0)));
    }`,
    { uniforms: { vehicle: { value: vehicle } }, transparent: true, depthWrite: false, side: THREE.DoubleSide, forceSinglePass: true },
  );

const boxOf = (corners) => new THREE.Box3().setFromPoints(corners.map(place));

function fill(mesh, boxes) {
  const [centre, size, matrix] = [new THREE.Vector3(), new THREE.Vector3(), new THREE.Matrix4()];
  boxes.forEach((box, index) => mesh.setMatrixAt(index, matrix.makeScale(...box.getSize(size)).setPosition(box.getCenter(centre))));
  mesh.count = boxes.length;
  mesh.instanceMatrix.needsUpdate = true;
  mesh.frustumCulled = false;
  return mesh;
}

function walls(zones, ceilingM) {
  const points = zones.flatMap(({ corners }) =>
    corners.flatMap((from, index) => {
      const to = corners[(index + 1) % corners.length];
      return [[...from, 0], [...to, 0], [...to, ceilingM], [...from, 0], [...to, ceilingM], [...from, ceilingM]].map(place);
    }),
  );
  return new THREE.BufferGeometry().setFromPoints(points);
}

function landingSpot() {
  const paint = new THREE.MeshBasicMaterial({ color: "#e9f1f7", transparent: true, opacity: 0.8, depthWrite: false });
  const bar = (width, length, x) => new THREE.PlaneGeometry(width, length).translate(x, 0, 0);
  const shapes = [new THREE.RingGeometry(1.35, 1.5, 48), bar(0.16, 1.3, -0.42), bar(0.16, 1.3, 0.42), bar(0.68, 0.16, 0)];
  return new THREE.Group().add(...shapes.map((shape) => new THREE.Mesh(shape.rotateX(-Math.PI / 2), paint)));
}

export class World extends THREE.Group {
  boxes = [];
  #vehicle = new THREE.Vector3();
  #net = netting(this.#vehicle);
  #stone = masonry([0.5, 0.58, 0.72], this.#vehicle);
  #backdrop = new THREE.Mesh(new THREE.SphereGeometry(FAR_M / 2), backdrop());
  #ceiling = new THREE.Mesh(new THREE.PlaneGeometry(30, 30).rotateX(Math.PI / 2), this.#net);
  #seen = new THREE.InstancedMesh(new THREE.BoxGeometry(), masonry([0.95, 0.5, 0.42], this.#vehicle), MAX_SEEN);
  #spot = landingSpot();
  #site = [];

  constructor() {
    super();
    this.#backdrop.renderOrder = -1;
    this.#ceiling.visible = false;
    this.add(this.#backdrop, this.#ceiling, fill(this.#seen, []), this.#spot);
  }

  setSite({ zones, boxes, ceiling, landing }) {
    for (const mesh of this.#site) mesh.removeFromParent().geometry.dispose();
    this.boxes = boxes.map(boxOf);
    this.#site = [
      new THREE.Mesh(walls(zones, ceiling), this.#net),
      fill(new THREE.InstancedMesh(new THREE.BoxGeometry(), this.#stone, boxes.length), this.boxes),
    ];
    this.add(...this.#site);
    this.#ceiling.position.y = ceiling ?? 0;
    this.#ceiling.visible = ceiling !== null;
    this.#spot.position.copy(place(landing));
  }

  /** What the range sensors remember. */
  setSeen(boxes) {
    fill(this.#seen, boxes.slice(0, MAX_SEEN).map(boxOf));
  }

  follow(vehicle) {
    this.#vehicle.copy(vehicle);
    this.#backdrop.position.copy(vehicle);
    this.#ceiling.position.set(vehicle.x, this.#ceiling.position.y, vehicle.z);
  }
}
