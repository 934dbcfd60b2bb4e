// The connection to the dashboard's server.

// The server sends a line every six seconds or so.
export const silence = 15000;
const retryAfter = 2000;

// follow calls on.frame with each line of a stream, reconnecting until the signal aborts or the viewer is refused.
export async function follow(url, token, signal, on) {
  while (!signal.aborted) {
    try {
      const refusal = await read(url, token, signal, on);
      signal.throwIfAborted();
      if (refusal) return on.refused(refusal);
      on.lost("the dashboard's server closed the connection");
    } catch (error) {
      if (!signal.aborted) on.lost(error.message);
    }
    await new Promise((resolve) => setTimeout(resolve, retryAfter));
  }
}

async function read(url, token, signal, on) {
  const watchdog = new AbortController();
  let heard = Date.now();
  // One long timer would stand still while the machine sleeps.
  const timer = setInterval(() => Date.now() - heard > silence && watchdog.abort(new Error("the dashboard's server does not answer")), 1000);
  // Each browser has its own words for a broken connection, and none says whose.
  const broken = () => Promise.reject(watchdog.signal.reason ?? new Error("the dashboard's server cannot be reached"));
  try {
    const response = await fetch(url, {
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.any([signal, watchdog.signal]),
    }).catch(broken);
    if (!response.ok) {
      const refusal = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
      if (response.status < 500) return refusal;
      throw new Error(refusal.error);
    }
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (;;) {
      heard = Date.now();
      const { value, done } = await reader.read().catch(broken);
      if (done) return undefined;
      const lines = (rest + value).split("\n");
      rest = lines.pop();
      for (const line of lines) on.frame(JSON.parse(line));
    }
  } finally {
    clearInterval(timer);
  }
}
