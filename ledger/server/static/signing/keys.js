// The visitor's key. It is made here, cannot be exported, and stays in this site's IndexedDB.

import { base64, joined, sha256, utf8 } from "./bytes.js";

const SSH_PREFIX = "\0\0\0\x0bssh-ed25519\0\0\0\x20";

const newPair = () => crypto.subtle.generateKey("Ed25519", false, ["sign"]);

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

// What keeps this browser from signing, if anything does.
export async function obstacle() {
  if (!isSecureContext) return "insecure";
  try {
    await newPair();
  } catch {
    return "old";
  }
  try {
    await keyStore("readonly");
    sessionStorage.getItem(""); // where the forms keep what is typed
  } catch {
    return "storage";
  }
  return undefined;
}

export async function storedKey() {
  const pair = await settled((await keyStore("readonly")).get("own"));
  if (!pair) return undefined;
  const raw = await crypto.subtle.exportKey("raw", pair.publicKey);
  return {
    public: base64(raw),
    fingerprint: `SHA256:${base64(await sha256(joined(utf8(SSH_PREFIX), raw))).slice(0, 43)}`,
    sign: (bytes) => crypto.subtle.sign("Ed25519", pair.privateKey, bytes),
  };
}

export async function ownKey() {
  if (!(await storedKey())) {
    const pair = await newPair();
    try {
      await settled((await keyStore("readwrite")).add(pair, "own"));
    } catch (error) {
      if (error.name !== "ConstraintError") throw error; // which means that another tab was first
    }
  }
  return storedKey();
}
