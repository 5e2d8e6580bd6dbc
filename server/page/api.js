// Calls to the daemon. A call is {path, parameters, files}; without files it is a GET.

const dialog = document.getElementById("key-dialog");
const keyInput = document.getElementById("key");
let key = sessionStorage.getItem("key");

dialog.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  key = keyInput.value.trim();
  sessionStorage.setItem("key", key);
  dialog.close("given");
});

// Resolves to whether a key was given. Calls that wait together share one dialog.
function askForKey() {
  if (!dialog.open) {
    document.getElementById("key-reason").textContent = key
      ? "That key was refused. Try again."
      : "It is kept in this tab only.";
    keyInput.value = dialog.returnValue = "";
    dialog.showModal();
  }
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "given"), { once: true });
  });
}

function address({ path, parameters = {} }) {
  const url = new URL(path, document.baseURI);
  const given = Object.entries(parameters).filter(([, value]) => value !== "");
  url.search = `${new URLSearchParams(given)}`.replaceAll("%2C", ",").replaceAll("%3A", ":");
  return url.href;
}

// By XMLHttpRequest, as fetch does not tell how far an upload is.
function exchange(call, signal, onProgress) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const form = new FormData();
    for (const [role, file] of Object.entries(call.files ?? {})) form.append(role, file);
    request.open(call.files ? "POST" : "GET", address(call));
    request.responseType = "blob";
    if (key) request.setRequestHeader("Authorization", `Bearer ${key}`);
    request.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / total);
    request.onload = () => resolve(request);
    request.onabort = () => reject(signal.reason);
    request.onerror = () => reject(new Error("The server did not answer. Is it still running?"));
    signal?.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}

// Resolves to {body, timing}; the body is parsed JSON or a Blob. Rejects with a sentence for people.
export async function send(call, signal, onProgress) {
  const start = performance.now();
  const keySent = key;
  const request = await exchange(call, signal, onProgress);
  const timing = { total: performance.now() - start };
  if (request.status === 401 && (key !== keySent || (await askForKey()))) {
    return send(call, signal, onProgress);
  }
  const isJson = request.response.type.endsWith("json");
  const body = isJson ? JSON.parse(await request.response.text()) : request.response;
  signal?.throwIfAborted();
  if (request.status !== 200) throw new Error(body.detail ?? `The reply was HTTP ${request.status}.`);
  const stages = request.getResponseHeader("Server-Timing") ?? "";
  for (const [, stage, time] of stages.matchAll(/(\w+);dur=([^,]+)/g)) timing[stage] = Number(time);
  return { body, timing };
}

function shellWord(text) {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

// In a form argument, curl gives commas, semicolons and a lone dash meanings of their own.
function curlFileName(name) {
  if (name === "-") return "./-";
  return /^[\w.-]+$/.test(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`;
}

export function asCurl(call) {
  const parts = Object.entries(call.files).map(
    ([role, file]) => `-F ${shellWord(`${role}=@${curlFileName(file.name)}`)}`,
  );
  const header = key ? ['-H "Authorization: Bearer $PIXGAUGE_API_KEY"'] : [];
  return ["curl", ...header, ...parts, shellWord(address(call))].join(" ");
}
