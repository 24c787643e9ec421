export const utf8 = (text) => new TextEncoder().encode(text);
export const joined = (a, b) => new Uint8Array([...a, ...new Uint8Array(b)]);
export const base64 = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes)));
export const sha256 = (bytes) => crypto.subtle.digest("SHA-256", bytes);
export const hex = (bytes) =>
  [...new Uint8Array(bytes)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
