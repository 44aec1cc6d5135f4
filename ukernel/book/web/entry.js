// JupyterLite loads this file as the entry of an extension. It has the two methods of a module
// federation container, so the modules beside it run as they are, with no bundler.

(() => {
  const plugins = new URL('plugins.js', document.currentScript.src).href;
  // The application rewrites the address as it starts.
  const fragment = location.hash;
  let scope;
  const shared = async name => (await Object.values(scope[name])[0].get())();

  (window._JUPYTERLAB ??= {})['ukernel-live'] = {
    init(given) {
      scope = given;
    },
    async get() {
      const made = await (await import(plugins)).makePlugins(shared, fragment);
      return () => ({ __esModule: true, default: made });
    }
  };
})();
