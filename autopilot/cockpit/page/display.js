// What the page and the headset's panel both show: the server's report, and what only this end knows.

export const COLOURS = Object.fromEntries(
  ["good", "warn", "bad", "idle", "ink", "muted"].map((name) => [
    name,
    getComputedStyle(document.documentElement).getPropertyValue(`--${name}`),
  ]),
);

const CUT_OFF = { tone: "bad", title: "No connection", detail: "The vehicle brakes by itself. Keep it in sight: it flies home only if the program is still running", prompt: "" };
const CONNECTING = { tone: "idle", title: "Connecting", detail: "", prompt: "" };

/** `videoS` is the stamp of the camera's frame on show, or null in a view without it. */
export function display(link, device, viewName, videoS) {
  const { report, isLive } = link;
  const flight = report?.flight;
  const banner = isLive ? report.banner : report ? CUT_OFF : CONNECTING;
  const gauges = [...(flight?.gauges ?? [])];
  const alerts = [report?.notice, ...(flight?.faults ?? [])];
  if (videoS !== null) {
    const ageS = link.serverS() - videoS;
    const { frozen_s: frozenS, trouble } = report.camera;
    const value = ageS < 10 ? Math.max(1000 * ageS, 0).toFixed(0) : "-";
    gauges.push({ name: "Video age", value, unit: "ms", tone: ageS < frozenS ? "idle" : "bad" });
    if (ageS >= frozenS) alerts.push(trouble ? `No video: ${trouble}` : "The video has frozen");
  }
  const canFly = Boolean(report?.paired && !report.read_only);
  return {
    ...banner,
    prompt: banner.prompt.replace(/{(\w+)}/g, (_, action) => device.labels[action]).replace(/^./, (first) => first.toUpperCase()),
    flight,
    gauges,
    alerts: isLive ? alerts.filter(Boolean).map((text) => text[0].toUpperCase() + text.slice(1)) : [],
    guard: flight && { ...flight.guard, title: `Guard: ${flight.guard.state}` },
    viewName,
    isLive,
    canFly,
    canPair: isLive && !report.paired && (!report.read_only || report.camera?.shown === false),
    isGrounded: Boolean(flight?.checks.length) && !flight.armed,
    isFlownByOthers: isLive && report.flown_by_others,
    isReady: isLive && report.ready,
    isEngaged: isLive && report.engaged,
    isConfirming: isLive && report.confirming,
  };
}
