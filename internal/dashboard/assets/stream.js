// The connection to the dashboard's server.

// The server sends a line at least every ten seconds.
const silence = 25000;
const retryAfter = 2000;

// follow calls on.frame with each line of a stream, reconnecting until the signal aborts or the viewer is refused.
export async function follow(url, token, signal, on) {
  while (!signal.aborted) {
    try {
      const refusal = await read(url, token, signal, on);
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
  const arm = () => setTimeout(() => watchdog.abort(new Error("the dashboard's server has fallen silent")), silence);
  let timer;
  try {
    const response = await fetch(url, {
      headers: token ? { Authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.any([signal, watchdog.signal]),
    });
    if (!response.ok) {
      const refusal = await response.json().catch(() => ({ error: `the server answered ${response.status}` }));
      if (response.status < 500) return { ...refusal, status: response.status };
      throw new Error(refusal.error);
    }
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (;;) {
      clearTimeout(timer);
      timer = arm();
      const { value, done } = await reader.read();
      if (done) return undefined;
      const lines = (rest + value).split("\n");
      rest = lines.pop();
      for (const line of lines) on.frame(JSON.parse(line));
    }
  } finally {
    clearTimeout(timer);
  }
}
