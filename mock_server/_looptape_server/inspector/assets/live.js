// Polling a running server for what is new.

const POLL_MS = 700;
const cursor = { feed: "", since: 0, isCaughtUp: false };

async function ask(route, query) {
  const token = new URLSearchParams(location.search).get("token");
  const search = new URLSearchParams({ feed: cursor.feed, ...query, ...(token && { token }) });
  const response = await fetch(`${location.pathname.replace(/\/?$/, "/")}inspector/${route}?${search}`);
  if (response.ok) return response.json();
  const gone = route === "raw" && response.status === 404;
  throw new Error(gone ? "The log no longer holds this call." : `The server answered ${response.status}.`);
}

function fetchRaw(call) {
  return ask("raw", { call: call.number });
}

/** A new conversation opens by itself, until the reader takes hold of the page. */
function absorb(news, catchingUp) {
  const restarted = news.feed !== cursor.feed;
  if (restarted) Object.assign(view, { sessions: [new Session()], thread: null, call: null });
  if (restarted && cursor.feed) {
    view.following = true;
    history.replaceState(null, "", location.pathname + location.search);
  }
  Object.assign(cursor, { feed: news.feed, since: news.revision });
  const session = (view.session = view.sessions[0]);
  if (!news.calls.length && JSON.stringify(news.overview) === JSON.stringify(session.overview)) return;
  session.overview = news.overview;
  const known = restarted || catchingUp ? Infinity : session.threads.size;
  session.take(news.calls);
  if (view.following && session.threads.size > known) Object.assign(view, { thread: [...session.threads.values()].at(-1), call: null });
  session.dropBefore(news.overview.first);
  if (!view.thread?.calls.size) view.thread = session.foremost;
  draw();
}

function showState(words, look) {
  if (byId("state").textContent !== words) fill(byId("state"), words).className = look;
}

async function poll(catchingUp) {
  let more = false;
  try {
    const news = await ask("feed", { since: cursor.since });
    absorb(news, catchingUp);
    more = news.more;
    if (!more && !cursor.isCaughtUp && location.hash) followAddress();
    cursor.isCaughtUp ||= !more;
    showState("live", "passed");
  } catch (error) {
    showState(error instanceof TypeError ? "disconnected" : error.message, "warning");
  }
  setTimeout(poll, more ? 0 : POLL_MS, more);
}
