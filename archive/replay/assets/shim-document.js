// The part of the shim that maps the URLs which scripts put into a document.

document.currentScript.remove(); // frameworks expect the markup that their server made

const mapSrcset = mapOrigins(String.raw`^|[\s,]`);
const attributeMaps = new Map([
  ...["src", "href", "xlink:href", "action", "formaction", "poster", "data", "background"].map(name => [name, mapURL]),
  ["srcset", mapSrcset],
  ["imagesrcset", mapSrcset],
  ["style", mapCSS],
]);
const mapAttribute = (name, value) => attributeMaps.get(String(name).toLowerCase())?.(value) ?? value;

const mapTag = mapOrigins(String.raw`\s(?:src|srcset|href|poster|data|background)\s*=\s*["']?|url\(["']?`);
const mapMarkup = markup => typeof markup === "string" ? markup.replace(/<[a-z][^<>]*/gi, mapTag) : markup;

function mapSetter(type, property, map) {
  const native = Object.getOwnPropertyDescriptor(type.prototype, property);
  if (!native?.set) return;
  Object.defineProperty(type.prototype, property, { ...native, set(value) { native.set.call(this, map(value)); } });
}

// An element starts to load as soon as it has a URL, so these cannot wait for the observer below.
for (const type of [
  HTMLImageElement, HTMLScriptElement, HTMLLinkElement, HTMLIFrameElement, HTMLFrameElement, HTMLMediaElement, HTMLVideoElement,
  HTMLSourceElement, HTMLTrackElement, HTMLEmbedElement, HTMLObjectElement, HTMLInputElement, HTMLFormElement, HTMLBaseElement,
]) {
  for (const [property, map] of attributeMaps) mapSetter(type, property, map);
}
mapArguments(Element.prototype, "setAttribute", nthAttribute(0));
mapArguments(Element.prototype, "setAttributeNS", nthAttribute(1));
mapSetter(Element, "innerHTML", mapMarkup);
mapSetter(Element, "outerHTML", mapMarkup);
mapSetter(ShadowRoot, "innerHTML", mapMarkup);
mapArguments(Element.prototype, "insertAdjacentHTML", nth(1, mapMarkup));
for (const name of ["write", "writeln"]) mapArguments(Document.prototype, name, parts => [mapMarkup(parts.join(""))]);
for (const name of ["insertRule", "replace", "replaceSync"]) mapArguments(CSSStyleSheet.prototype, name, nth(0, mapCSS));

// nthAttribute maps the argument that follows an attribute's name.
function nthAttribute(n) {
  return values => nth(n + 1, value => mapAttribute(values[n], value))(values);
}

// An import map sends modules at absolute URLs to their replay origins. Those on
// hosts that no script element names take a redirect; see shim.go.
const mappedImports = new Set();

function addImportMap(text) {
  const site = withoutWWW(archived.host);
  const origins = [own.origin, ...["http://", "https://"].flatMap(scheme => [scheme + site, `${scheme}www.${site}`])];
  const imports = [
    ...["http", "https"].map(scheme => [`${scheme}://`, `${own.origin}/.sitewarc/${scheme}/`]),
    ...origins.concat(text.match(/https?:\/\/[\w.:-]+(?=\/)/g) ?? []).filter(origin => URL.canParse(origin)).flatMap(origin => {
      const mapped = replayOrigin(origin) + "/";
      return [[origin + "/", mapped], [mapped, mapped]];
    }),
  ].filter(([prefix]) => !mappedImports.has(prefix) && mappedImports.add(prefix));
  if (imports.length === 0) return;
  const script = document.createElement("script");
  script.type = "importmap";
  script.text = JSON.stringify({ imports: Object.fromEntries(imports) });
  document.documentElement.appendChild(script).remove();
}

// In a page's own import map, the values and the scopes are URLs to load from.
const mapImportMap = mapOrigins(String.raw`:\s*"|"(?=[^"]*"\s*:\s*\{)`);

function mapText(element, map) {
  const mapped = map(element.textContent);
  if (mapped !== element.textContent) element.textContent = mapped;
}

// Our import map comes as late as it can, because a browser that takes only one must get the page's own.
function mapContent(element) {
  switch (element?.localName) {
    case "style":
      return mapText(element, mapCSS);
    case "body":
      return addImportMap("");
    case "script":
      if (element.type === "importmap") mapText(element, mapImportMap);
      else if (element.type === "module" || element.text.includes("import(")) addImportMap(element.src + " " + element.text);
  }
}

function mapElement(element, names = element.getAttributeNames()) {
  for (const name of names) {
    const value = element.getAttribute(name);
    if (mapAttribute(name, value) !== value) element.setAttribute(name, value);
  }
}

// The parser runs observers before each script, so an import map is changed before it counts.
new MutationObserver(records => {
  for (const { type, target, attributeName, addedNodes } of records) {
    if (type === "attributes") mapElement(target, [attributeName]);
    else mapContent(type === "characterData" ? target.parentNode : target);
    for (const node of addedNodes) {
      if (node.nodeType !== Node.ELEMENT_NODE || !node.isConnected) continue;
      for (const element of [node, ...node.getElementsByTagName("*")]) {
        mapElement(element);
        mapContent(element);
      }
    }
  }
}).observe(document, { subtree: true, childList: true, characterData: true, attributeFilter: [...attributeMaps.keys()] });

// The server puts the shim before a worker's script. One that is made of a Blob, as
// libraries do to load a worker from another host, must get it here.
const blobs = new Map();
const createObjectURL = URL.createObjectURL;
URL.createObjectURL = blob => {
  const url = createObjectURL(blob);
  blobs.set(url, blob);
  return url;
};
mapArguments(URL, "revokeObjectURL", nth(0, url => {
  blobs.delete(url);
  return url;
}));
mapArguments(window, "Worker", values => {
  const blob = values[1]?.type !== "module" && blobs.get(values[0]);
  if (!blob) return values;
  const start = `importScripts("${own.origin}/.sitewarc/worker.js");`;
  return values.with(0, createObjectURL(new Blob([start, blob], { type: "text/javascript" })));
});

// The page is in another site's frame, where browsers keep only partitioned cookies,
// and the domain that a script names is not the one that it runs at.
mapSetter(Document, "cookie", cookie =>
  String(cookie).replace(/;\s*(domain|samesite|secure|partitioned)\b[^;]*/gi, "") + "; SameSite=None; Secure; Partitioned");
Object.defineProperty(Document.prototype, "domain", { get: () => archived.hostname, set() {} });

// The server refuses service workers, and pages do best if they find none on offer.
delete Navigator.prototype.serviceWorker;
