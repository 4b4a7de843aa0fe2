// The part of the shim that pages and workers share. It points the absolute URLs that
// scripts ask for at their replay origins; relative ones lead there already.
//
// The shim only makes pages work. It protects nothing: what gets past it meets the
// policy of policy.go. The server wraps it in a function of `settings`; see shim.go.

const own = new URL(settings.own);
const archived = new URL(settings.archived);

const withoutWWW = host => host.replace(/^www\d*\./, "");

// replayHost must give what replayOrigin.host does in origin.go.
function replayHost(url) {
  const escaped = url.host.replace(/[^a-z0-9]/g, c => c === "." ? "-" : "--" + c.charCodeAt(0).toString(16));
  const name = [settings.date, url.protocol.slice(0, -1), escaped, settings.key].join("-");
  return name.replace(/(?!^)(?=(.{63})+$)/g, ".") + ".localhost";
}

// replayOrigin maps an origin as a script spells it, which may start with "//".
function replayOrigin(spelled) {
  // A script that builds a URL from `location` means the archived host.
  const meant = spelled.replace(own.host, archived.host).replace(own.hostname, archived.hostname);
  if (!URL.canParse(meant, archived)) return spelled;
  const url = new URL(meant, archived);
  if (withoutWWW(url.host) === withoutWWW(archived.host)) return own.origin;
  const mapped = new URL(own);
  mapped.hostname = url.hostname.endsWith(`-${settings.key}.localhost`) ? url.hostname : replayHost(url);
  return mapped.origin;
}

// mapOrigins returns a function that maps each origin which follows the pattern `before`.
// A value without one comes back as it is, whatever its type.
function mapOrigins(before) {
  const pattern = new RegExp(String.raw`(${before})((?:https?:)?//[^/?#\\\s"'()<>,]+)`, "gi");
  return value => {
    const text = String(value);
    const mapped = text.replace(pattern, (_, start, origin) => start + replayOrigin(origin));
    return mapped === text ? value : mapped;
  };
}

const mapURL = mapOrigins(String.raw`^\s*`);
const mapCSS = mapOrigins(String.raw`url\(\s*["']?|@import\s*["']`);

// mapArguments passes the arguments of a function or a constructor through `map`.
function mapArguments(owner, name, map) {
  if (!owner?.[name]) return;
  owner[name] = new Proxy(owner[name], {
    apply: (native, self, values) => Reflect.apply(native, self, map(values, self)),
    construct: (native, values, subclass) => Reflect.construct(native, map(values), subclass),
  });
}

const nth = (n, map) => values => values.map((value, i) => i === n ? map(value) : value);

for (const name of ["fetch", "Request", "EventSource", "Worker", "SharedWorker", "Audio"]) {
  mapArguments(self, name, nth(0, mapURL));
}
mapArguments(self, "importScripts", urls => urls.map(mapURL));
mapArguments(self, "FontFace", nth(1, mapCSS));
mapArguments(self.XMLHttpRequest?.prototype, "open", nth(1, mapURL));
mapArguments(self.Navigator?.prototype, "sendBeacon", nth(0, mapURL));
