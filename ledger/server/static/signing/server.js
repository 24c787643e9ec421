// Talking to the server, and finding out what became of an event when an answer is lost.

const PATIENCE = 20_000; // milliseconds for one answer
const PAUSES = [0, 300, 1500]; // before each try at sending an event

async function ask(path, body) {
  const impatience = new AbortController();
  setTimeout(() => impatience.abort(), PATIENCE);
  const posting = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  return fetch(path, { ...posting, signal: impatience.signal });
}

export class TooLong extends Error {}

// Has the server read typed fields as the command line does. Nothing is stored.
export async function check(typed) {
  const response = await ask("/api/forms/check", typed);
  if (response.status === 413) throw new TooLong();
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response.json();
}

// The outcome is "added" with its `entry`, "unchanged" or "refused" with a `reason`, or "unknown".
//
// A server that has the event already answers with its first receipt, so sending it again is how
// we ask. `inDoubt` says that an earlier try may have got through.
export async function deliver(event, inDoubt) {
  let result;
  for (const pause of PAUSES) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    result = await sendOnce(event).catch(() => ({ outcome: "unknown" }));
    if (result.outcome !== "unknown") break;
    inDoubt = true;
  }
  if (!inDoubt || ["added", "unchanged"].includes(result.outcome)) return result;
  // A server that has stopped taking writes refuses even an event that it holds. Its log tells.
  try {
    const entry = await entryOf(event);
    return entry === undefined ? result : { outcome: "added", entry };
  } catch {
    return { outcome: "unknown" };
  }
}

async function sendOnce(event) {
  const response = await ask("/api/v1/events", event.request);
  if (response.status >= 500) return { outcome: "unknown" }; // a proxy may have given up waiting
  if (!response.ok) return { outcome: "refused", reason: await reasonFor(response) };
  const [receipt] = (await response.json()).receipts;
  if (receipt.outcome === "unchanged") return { outcome: "unchanged", reason: receipt.note };
  return { outcome: "added", entry: receipt.index };
}

async function reasonFor(response) {
  if (response.status === 429) {
    const minutes = Math.ceil(response.headers.get("Retry-After") / 60);
    const when = minutes > 1 ? `in ${minutes} minutes` : "in a minute";
    return `this site takes only so many notes and reports an hour. Try again ${when}`;
  }
  const problem = await response.json().catch(() => ({}));
  return problem.detail ?? `the site answered with status ${response.status}`;
}

async function entryOf(event) {
  const response = await ask(`/api/v1/log?run=${event.run}&limit=500`);
  return (await response.json()).items.find((entry) => entry.event_id === event.id)?.index;
}
