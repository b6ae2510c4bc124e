// A session is one server's calls, by conversation. A pytest report has one for each test.
// The list of a drill's causes stands among them, as a session that has `found` and no calls.

const data = JSON.parse(byId("data").textContent);
const view = { sessions: [], session: null, thread: null, call: null, following: true, unfiltered: null, stale: "" };

/** The sessions of a file, with the cases of a drill behind the one that leads their group. */
function sessionsOf(given) {
  const sessions = given.map((one) => new Session(one));
  const found = sessions.flatMap((session) => (session.drill?.findings ?? []).filter(({ leads }) => leads).map((finding) => ({ session, finding })));
  found.sort((one, other) => one.finding.cause - other.finding.cause);
  if (found.length || (data.kind === "drills" && sessions.length > 1)) sessions.unshift(new Session({ name: "Causes", found, finding: 0 }));
  const byKey = new Map();
  for (const session of sessions) {
    session.key = session.name;
    for (let copy = 2; byKey.has(session.key); copy++) session.key = `${session.name} (${copy})`;
    byKey.set(session.key, session);
  }
  for (const session of sessions.filter((one) => one.parent && byKey.has(one.parent))) {
    session.lead = byKey.get(session.parent);
    session.lead.members.push(session);
  }
  // The list of causes and then its findings come after any failure that is none.
  const order = (session) => session.finding ?? (["failed", "interrupted"].includes(session.outcome) ? -1 : found.length + 1);
  const leads = sessions.filter((session) => session.lead === session).sort((one, other) => order(one) - order(other));
  return leads.flatMap((lead) => [lead, ...lead.members.sort((one, other) => (other.outcome === "failed") - (one.outcome === "failed"))]);
}

class Session {
  constructor(given = {}) {
    Object.assign(this, { overview: {}, allowed: [], lead: this, members: [] }, given);
    this.threads = new Map();
    this.take(given.calls ?? []);
  }

  /** Adds calls, or replaces those of the same number. */
  take(calls) {
    for (const call of calls) {
      if (!this.threads.has(call.thread)) this.threads.set(call.thread, new Thread(call));
      this.threads.get(call.thread).calls.set(call.number, call);
    }
  }

  dropBefore(first) {
    for (const [number, thread] of this.threads) {
      for (const call of thread.calls.keys()) {
        if (call >= first) break;
        thread.calls.delete(call);
      }
      if (!thread.calls.size) this.threads.delete(number);
    }
  }

  get problems() {
    return [...(this.overview.problems ?? []), ...[...this.threads.values()].flatMap((thread) => thread.problems)];
  }

  get hasFailed() {
    return ["failed", "weak"].includes(this.outcome) || Boolean(this.found?.length);
  }

  /** A drill provokes errors, so those of a case that passed do not count. */
  get isTroubled() {
    return this.hasFailed || (!this.drill && this.problems.length > 0);
  }

  get callCount() {
    return sum([...this.threads.values()], (thread) => thread.calls.size);
  }

  /** The calls at which a drill's laws were broken. */
  get blamedCalls() {
    return present(this.drill?.findings?.map(({ moment }) => this.drill.timeline[moment]?.call) ?? []);
  }

  threadOf(number) {
    return [...this.threads.values()].find((thread) => thread.calls.has(number));
  }

  firstMatch(words) {
    return words ? [...this.threads.values()].find((thread) => threadMatches(this, thread, words)) : undefined;
  }

  /** The cassette that was playing at a conversation's last call, with its unused replies, if that is still known. */
  cassetteOf(thread) {
    const last = thread?.list.at(-1)?.number ?? Infinity;
    return [...(this.overview.replaced ?? []), this.overview].findLast(({ since = 0 }) => since <= last);
  }

  /** The conversation to open first. */
  get foremost() {
    const threads = [...this.threads.values()];
    return this.threadOf(this.blamedCalls[0]) ?? threads.find((thread) => thread.problems.some((one) => this.grade(one) === "error")) ?? threads[0];
  }

  grade(problem) {
    return this.allowed.includes(problem.rule) ? "allowed" : problem.severity;
  }
}

class Thread {
  constructor(first) {
    this.number = first.thread;
    this.title = first.title ?? `From call ${first.number}`;
    this.scripted = first.scripted;
    this.calls = new Map();
  }

  get list() {
    return [...this.calls.values()];
  }

  get problems() {
    return this.list.flatMap((call) => call.problems ?? []);
  }

  get size() {
    return this.scripted ? count(this.calls.size, "reply", "replies") : count(this.calls.size, "call");
  }
}
