// The camera's picture, ahead of the pilot and as wide as the camera sees.

import * as THREE from "../three/three.module.js";

const DISTANCE_M = 8;
// For a picture that changes too often to be worth its mipmaps.
export const LIVE_TEXTURE = { colorSpace: THREE.SRGBColorSpace, generateMipmaps: false, minFilter: THREE.LinearFilter };

export class Screen extends THREE.Mesh {
  stampS = 0; // of the frame on show
  #frame = null;

  constructor() {
    super(new THREE.PlaneGeometry(), new THREE.MeshBasicMaterial({ color: "#000000", depthTest: false, transparent: true }));
    this.position.z = -DISTANCE_M;
    this.renderOrder = 1;
  }

  show(frame, fovDeg, isFrozen) {
    const { material } = this;
    const { width, height } = frame?.bitmap ?? { width: 16, height: 9 };
    if (frame && frame !== this.#frame) {
      if (material.map?.userData.size !== `${width}x${height}`) {
        material.map?.dispose();
        material.map = new THREE.Texture();
        Object.assign(material.map, LIVE_TEXTURE);
        material.map.userData.size = `${width}x${height}`;
        material.needsUpdate = true;
      }
      Object.assign(material.map, { image: frame.bitmap, needsUpdate: true });
      [this.#frame, this.stampS] = [frame, frame.stampS];
    }
    const widthM = 2 * DISTANCE_M * Math.tan(THREE.MathUtils.degToRad(fovDeg) / 2);
    this.scale.set(widthM, (widthM * height) / width, 1);
    material.color.set(!frame ? "#000000" : isFrozen ? "#8a4a46" : "#ffffff");
  }
}
