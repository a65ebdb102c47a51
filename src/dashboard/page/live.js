// Under --watch, brings new data into the open page. A page from a disk may not fetch a file, so it
// loads itself in a hidden frame, and that copy hands its data over.
/* global byId, data, element */
/* exported followFile, handDataOver, isFeed */

const FEED_NAME = "tunectl-feed";

function isFeed() {
  return window.name === FEED_NAME && window.parent !== window;
}

// Only another local file can frame a local one. From a server, only its own pages get the data.
function handDataOver() {
  parent.postMessage(byId("data").textContent, location.protocol === "file:" ? "*" : "/");
}

// Calls `take` with each newer version of the data, until one says that no more will come. A
// reading that fails is tried again.
function followFile(take) {
  let frame;
  const readAgain = () => {
    frame?.remove();
    if (!(data.reload_s > 0)) return;
    const address = new URL(location.href);
    address.searchParams.set("at", Date.now());
    frame = element("iframe", {name: FEED_NAME, src: address.href, hidden: "hidden"});
    frame.onload = () => setTimeout(readAgain, data.reload_s * 1000);
    document.body.append(frame);
  };
  window.addEventListener("message", (event) => {
    if (!frame || event.source !== frame.contentWindow) return;
    const fresh = JSON.parse(event.data);
    if (fresh.written !== data.written) take(fresh);
  });
  setTimeout(readAgain, data.reload_s * 1000);
}
