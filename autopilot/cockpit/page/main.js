// Joins the link, the controls and the pictures.

import { Controls } from "./controls.js";
import { Headset } from "./devices/headset.js";
import { display } from "./display.js";
import { feel } from "./haptics.js";
import { Hud } from "./hud.js";
import { Link, localS } from "./link.js";
import { CAMERA, CHASE, FIRST_PERSON, Stage } from "./scene/stage.js";
import { Video } from "./video.js";

const REFRESH_S = 0.1; // of the instruments

const stage = new Stage(document.getElementById("scene"));
const link = new Link(hear);
const video = new Video();
const drawn = { seen_s: 0, video_s: null }; // the server takes control from a pilot who looks at an old picture
const controls = new Controls(link, stage.renderer.xr, () => drawn, nextView);
const hud = new Hud(link, controls);
let [turns, lastReport, frameS, refreshedS] = [0, null, localS(), 0];

function view() {
  const views = link.report?.camera?.shown ? [CAMERA, CHASE, FIRST_PERSON] : [CHASE, FIRST_PERSON];
  return views[turns % views.length];
}

function nextView() {
  turns++;
}

function hear(report) {
  if (report.world) stage.world.setSite(report.world);
  if (report.flight) {
    stage.world.setSeen(report.flight.seen);
    stage.vehicle.hear(report.flight, report.stamp);
  }
  video.want(view() === CAMERA && !(document.hidden && !controls.headset.session), link.token);
  feel(controls.device, lastReport, report);
  lastReport = report;
  refresh();
}

function refresh() {
  refreshedS = localS();
  const shown = display(link, controls.device, view(), view() === CAMERA ? stage.screen.stampS : null);
  hud.show(shown);
  if (controls.headset.session) stage.panel.show(shown, controls);
}

function draw(_, frame) {
  const [stepS, nowS, camera] = [localS() - frameS, link.serverS(), link.report?.camera];
  frameS += stepS;
  stage.vehicle.move(nowS, stepS, view() === CHASE);
  if (view() === CAMERA) stage.screen.show(video.frame, camera.fov, nowS - video.frame?.stampS >= camera.frozen_s);
  if (stage.draw(view(), camera?.fov)) {
    Object.assign(drawn, { seen_s: link.report?.stamp ?? 0, video_s: view() === CAMERA ? stage.screen.stampS : null });
  }
  if (frame) controls.headset.track(frame, (side, transform) => stage.panel.pointAt(side, transform));
  else {
    hud.showProgress();
    stage.sharpness.note(stepS);
  }
  if (frameS - refreshedS > 1.5 * REFRESH_S) refresh(); // no report has come to do it
}

stage.renderer.setAnimationLoop(draw);
if (await Headset.isAvailable()) hud.offerHeadset(() => controls.headset.enter());
