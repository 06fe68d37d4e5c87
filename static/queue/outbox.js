// Submissions, kept in localStorage until the server has stored or rejected them.
// Each has its own key, so tabs never overwrite one another. Those for one URL are sent in order.

const REQUEST_TIMEOUT_MS = 15000;
const MAX_RETRY_DELAY_MS = 5000;

const notices = document.getElementById("outbox");
const userId = document.getElementById("screen").dataset.user;
const sitePath = new URL("../..", import.meta.url).pathname; // sites can share an origin
const keyPrefix = `evalsite:outbox:${sitePath}:${userId}:`;
const tailsByUrl = new Map();

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Signing in again, in another tab, changes the token.
const getCsrfToken = () => document.cookie.match(/\bcsrftoken=(\w+)/)?.[1] ?? "";

export function fetchFragment(url, body) {
  return fetch(url, {
    method: body ? "POST" : "GET",
    body,
    headers: { "HX-Request": "true", "X-CSRFToken": getCsrfToken() },
    keepalive: Boolean(body),
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  });
}

/**
 * Stores and sends `entry`: {url, fields, summary}. `extraFields` hold for this page only.
 * Resolves to {html, redirect, milliseconds}, to {isRejected, isGone}, or to {} if another tab sent it.
 */
export function sendEntry(entry, extraFields) {
  const key = `${keyPrefix}${Date.now()}:${Math.random()}`;
  localStorage.setItem(key, JSON.stringify(entry));
  return enqueue(key, entry, extraFields);
}

/** Shows earlier rejections, and sends what earlier pages left. Returns [entry, promise] pairs. */
export function resendEntries() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(keyPrefix));
  return keys.sort().flatMap((key) => {
    const entry = JSON.parse(localStorage.getItem(key));
    if (!entry.isRejected) return [[entry, enqueue(key, entry, [["background", "on"]])]];
    showRejection(key, entry);
    return [];
  });
}

function enqueue(key, entry, extraFields) {
  const body = new URLSearchParams([["user", userId], ...entry.fields, ...extraFields]);
  const previous = tailsByUrl.get(entry.url) ?? Promise.resolve();
  const result = previous.then(() => deliverEntry(key, entry, body));
  tailsByUrl.set(entry.url, result);
  return result;
}

async function deliverEntry(key, entry, body) {
  for (let failureCount = 0; isUnsent(key); failureCount++) {
    const startedAt = performance.now();
    const token = getCsrfToken();
    const { status, text, redirect } = await postEntry(entry.url, body);
    const hasInvalidToken = !token || token !== getCsrfToken();
    const isSignedOut = status === 401 || (status === 403 && hasInvalidToken);
    if (status === 200) {
      localStorage.removeItem(key);
      showProblem(null);
      return { html: text, redirect, milliseconds: performance.now() - startedAt };
    }
    if (!isSignedOut && [403, 404, 409].includes(status)) {
      const rejected = { ...entry, isRejected: true, error: status === 409 ? text : "" };
      localStorage.setItem(key, JSON.stringify(rejected));
      showProblem(null);
      showRejection(key, rejected);
      return { isRejected: true, isGone: status !== 409 };
    }
    showProblem(isSignedOut ? "signed-out" : "offline");
    await sleep(Math.min(250 * 2 ** failureCount, MAX_RETRY_DELAY_MS));
  }
  showProblem(null);
  return {};
}

function isUnsent(key) {
  const entry = JSON.parse(localStorage.getItem(key));
  return entry !== null && !entry.isRejected;
}

async function postEntry(url, body) {
  try {
    const response = await fetchFragment(url, body);
    // A followed redirect is a proxy's sign-in page, not an acknowledgement.
    const status = response.redirected ? 401 : response.status;
    return { status, text: await response.text(), redirect: response.headers.get("HX-Redirect") };
  } catch {
    return { status: 0 };
  }
}

function showProblem(name) {
  for (const notice of notices.querySelectorAll("[data-problem]")) {
    notice.hidden = notice.dataset.problem !== name;
  }
}

/** The notice repeats what the annotator entered, and stays until it is dismissed. */
function showRejection(key, { error, summary: { link, ...texts } }) {
  const notice = notices.querySelector("template").content.firstElementChild.cloneNode(true);
  const getField = (name) => notice.querySelector(`[data-field=${name}]`);
  if (error) getField("error").textContent = error;
  for (const name of ["query", "answer", "comment"]) {
    const field = getField(name);
    field.textContent = texts[name] ?? "";
    field.hidden = field.previousElementSibling.hidden = !texts[name];
  }
  Object.assign(getField("link"), { href: link ?? "", hidden: !link || !error });
  notice.addEventListener("click", ({ target }) => {
    if (!target.closest("a, button")) return;
    localStorage.removeItem(key);
    notice.remove();
  });
  notices.append(notice);
}
