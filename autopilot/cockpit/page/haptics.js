// Lets the hands feel what the eyes may miss.

const REPORT_MS = 110;

export function feel(device, before, report) {
  const rumble = (strength, durationMs) =>
    device.name === "touch" ? navigator.vibrate?.(strength * durationMs) : device.rumble?.(strength, durationMs);
  if (before?.engaged && !report.engaged) rumble(report.banner.tone === "idle" ? 0.3 : 1, 250);
  else if (report.engaged && !before?.engaged) rumble(0.5, 60);
  else if (report.engaged && report.flight.guard.state === "intervening") rumble(0.35, REPORT_MS);
  else if (report.engaged && report.flight.guard.state === "blind") rumble(0.7, REPORT_MS / 2);
}
