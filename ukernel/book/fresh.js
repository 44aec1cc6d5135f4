// The live site's first script. Most servers let a browser guess how long to keep a file, and it
// would mix the settings and lessons of an old edition with a new one's. So it asks each time, and
// takes its own copy only when the server cannot be reached.
(() => {
  const plain = window.fetch;
  window.fetch = (address, options) => {
    const ask = cache => plain(address, { ...options, cache });
    return ask('no-cache').catch(() => ask('force-cache'));
  };
})();
