// Signs attestations, disputes and withdrawals in the browser. The private key is made here, cannot
// be exported, and stays in this site's IndexedDB.

const PAYLOAD_TYPE = "application/vnd.in-toto+json";
const NANOSECONDS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9 };
const SSH_PREFIX = "\0\0\0\x0bssh-ed25519\0\0\0\x20";

const panel = document.getElementById("signing");
const { ledger, run } = panel.dataset;

const utf8 = (text) => new TextEncoder().encode(text);
const joined = (a, b) => new Uint8Array([...a, ...new Uint8Array(b)]);
const base64 = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes)));
const hex = (bytes) => [...new Uint8Array(bytes)].map((b) => b.toString(16).padStart(2, "0")).join("");
const sha256 = (bytes) => crypto.subtle.digest("SHA-256", bytes);
const random = () => hex(crypto.getRandomValues(new Uint8Array(16)));

// RFC 8785 is JSON.stringify with sorted keys.
const canonical = (value) =>
  utf8(
    JSON.stringify(value, (_, item) =>
      item?.constructor === Object
        ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
        : item,
    ),
  );

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function keyStore(mode) {
  const opening = indexedDB.open("kernel-ledger", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
  return (await settled(opening)).transaction("keys", mode).objectStore("keys");
}

const storedKeys = async () => settled((await keyStore("readonly")).get("own"));

async function ownKeys() {
  if (!crypto.subtle) throw new Error("signing needs https, or a server on this machine");
  if (!(await storedKeys())) {
    const made = await crypto.subtle.generateKey("Ed25519", false, ["sign"]);
    await settled((await keyStore("readwrite")).add(made, "own"));
  }
  return storedKeys();
}

const publicBytes = (keys) => crypto.subtle.exportKey("raw", keys.publicKey);

async function submission(type, fields, words) {
  const keys = await ownKeys();
  const raw = await publicBytes(keys);
  const blob = canonical({ salt: random(), ...words });
  const digest = `sha256:${hex(await sha256(blob))}`;
  const payload = canonical({
    _type: "https://in-toto.io/Statement/v1",
    subject: [{ digest: { sha256: run.slice(7) } }],
    predicateType: `urn:kernel-ledger:${type}:v1`,
    predicate: {
      ledger,
      signer: base64(raw),
      nonce: random(),
      body: { run, ...fields, text: { digest, size: blob.length, visibility: "public" } },
    },
  });
  const frame = utf8(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `);
  const sig = base64(await crypto.subtle.sign("Ed25519", keys.privateKey, joined(frame, payload)));
  const keyid = `SHA256:${base64(await sha256(joined(utf8(SSH_PREFIX), raw))).slice(0, 43)}`;
  return JSON.stringify({
    events: [{ payloadType: PAYLOAD_TYPE, payload: base64(payload), signatures: [{ keyid, sig }] }],
    blobs: { [digest]: base64(blob) },
  });
}

const signed = new Map(); // so that a second click after a lost answer sends the same event

async function append(control, ...event) {
  const alert = panel.querySelector("[role=alert]");
  const key = JSON.stringify(event);
  control.disabled = alert.hidden = true;
  try {
    if (!signed.has(key)) signed.set(key, await submission(...event));
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("/api/v1/events", { method: "POST", headers, body: signed.get(key) });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.detail);
    control.form?.reset();
    location.hash = "notes";
    location.reload();
  } catch (error) {
    alert.textContent = `It was not added: ${error.message}`;
    control.disabled = alert.hidden = false;
  }
}

function measured(value, unit) {
  if (!value) return undefined;
  if (!(unit in NANOSECONDS)) return { value: Number(value), unit };
  return { value: Number((value * NANOSECONDS[unit]).toPrecision(15)), unit: "ns" };
}

for (const form of panel.querySelectorAll("form")) {
  const fieldset = form.querySelector("fieldset");
  fieldset.disabled = false;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const { type, note, environment, url, value, unit } = Object.fromEntries(new FormData(form));
    const words = { note, environment: environment || undefined, url: url || undefined };
    append(fieldset, form.dataset.event, { type, measured: measured(value, unit) }, words);
  });
}

const held = await storedKeys().catch(() => undefined);
const own = held && base64(await publicBytes(held));
for (const remark of document.querySelectorAll("[data-signer]")) {
  if (remark.dataset.signer !== own) continue;
  const button = remark.appendChild(document.createElement("button"));
  const fields = { entry: Number(remark.dataset.entry) };
  button.textContent = "Withdraw";
  button.onclick = () => append(button, "remark-withdrawn", fields, { note: "Withdrawn by its author." });
}
