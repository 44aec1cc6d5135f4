"use strict";(self.rspackChunkukernel_jupyterlab=self.rspackChunkukernel_jupyterlab||[]).push([[700],{646(e,r,n){var t=n(601),o=n.n(t),l=n(314),a=(n.n(l))()(o());a.push([e.id,`/* The hues are those of the listings in ukernel's own output. */
body {
  --ukernel-blue: #1757a8;
  --ukernel-green: #11662f;
  --ukernel-amber: #855000;
  --ukernel-purple: #7830b0;
  --ukernel-teal: #006b6f;
}

body[data-jp-theme-light='false'] {
  --ukernel-blue: #6cb2ff;
  --ukernel-green: #5fcf86;
  --ukernel-amber: #f0b040;
  --ukernel-purple: #cf9bf5;
  --ukernel-teal: #4fd0d4;
}

/* A notebook that is not trusted loses the colors that our listings carry inline. */
.ukernel .ukernel-blue {
  color: var(--ukernel-blue);
}

.ukernel .ukernel-green {
  color: var(--ukernel-green);
}

.ukernel .ukernel-amber {
  color: var(--ukernel-amber);
}

.ukernel .ukernel-purple {
  color: var(--ukernel-purple);
}

.cm-line .ukernel-value,
.cm-line .ukernel-place {
  color: var(--ukernel-blue);
}

.cm-line .ukernel-datatype,
.cm-line .ukernel-text {
  color: var(--ukernel-green);
}

.cm-line .ukernel-command,
.cm-line .ukernel-flag {
  color: var(--ukernel-teal);
}

.cm-line .ukernel-undef {
  color: var(--ukernel-amber);
}

.cm-line .ukernel-poison {
  color: var(--ukernel-purple);
}

.cm-line .ukernel-op,
.cm-line .ukernel-place,
.cm-line .ukernel-command,
.cm-line .ukernel-undef,
.cm-line .ukernel-poison {
  font-weight: 700;
}

.cm-line .ukernel-remark {
  color: var(--jp-content-font-color2);
  font-style: italic;
}

/* A cell of one line needs no line number. */
.jp-Cell .cm-scroller:has([data-language='ukernel-ir'] > .cm-line:only-child) .cm-gutters {
  display: none !important;
}

.ukernel-progress {
  display: flex;
  align-items: center;
  gap: 12px;
  margin: 6px 0 2px calc(var(--jp-cell-prompt-width) + var(--jp-cell-collapser-width));
  color: var(--jp-ui-font-color2);
  font-size: var(--jp-ui-font-size1);
}

.ukernel-progress progress {
  width: 200px;
  accent-color: var(--jp-brand-color1);
}
`,""]),n.d(r,{},{A:a})},314(e){e.exports=function(e){var r=[];return r.toString=function(){return this.map(function(r){var n="",t=void 0!==r[5];return r[4]&&(n+="@supports (".concat(r[4],") {")),r[2]&&(n+="@media ".concat(r[2]," {")),t&&(n+="@layer".concat(r[5].length>0?" ".concat(r[5]):""," {")),n+=e(r),t&&(n+="}"),r[2]&&(n+="}"),r[4]&&(n+="}"),n}).join("")},r.i=function(e,n,t,o,l){"string"==typeof e&&(e=[[null,e,void 0]]);var a={};if(t)for(var c=0;c<this.length;c++){var u=this[c][0];null!=u&&(a[u]=!0)}for(var i=0;i<e.length;i++){var s=[].concat(e[i]);t&&a[s[0]]||(void 0!==l&&(void 0===s[5]||(s[1]="@layer".concat(s[5].length>0?" ".concat(s[5]):""," {").concat(s[1],"}")),s[5]=l),n&&(s[2]&&(s[1]="@media ".concat(s[2]," {").concat(s[1],"}")),s[2]=n),o&&(s[4]?(s[1]="@supports (".concat(s[4],") {").concat(s[1],"}"),s[4]=o):s[4]="".concat(o)),r.push(s))}},r}},601(e){e.exports=function(e){return e[1]}},72(e){var r=[];function n(e){for(var n=-1,t=0;t<r.length;t++)if(r[t].identifier===e){n=t;break}return n}function t(e,t){for(var o={},l=[],a=0;a<e.length;a++){var c=e[a],u=t.base?c[0]+t.base:c[0],i=o[u]||0,s="".concat(u," ").concat(i);o[u]=i+1;var p=n(s),f={css:c[1],media:c[2],sourceMap:c[3],supports:c[4],layer:c[5]};if(-1!==p)r[p].references++,r[p].updater(f);else{var d=function(e,r){var n=r.domAPI(r);return n.update(e),function(r){r?(r.css!==e.css||r.media!==e.media||r.sourceMap!==e.sourceMap||r.supports!==e.supports||r.layer!==e.layer)&&n.update(e=r):n.remove()}}(f,t);t.byIndex=a,r.splice(a,0,{identifier:s,updater:d,references:1})}l.push(s)}return l}e.exports=function(e,o){var l=t(e=e||[],o=o||{});return function(e){e=e||[];for(var a=0;a<l.length;a++){var c=n(l[a]);r[c].references--}for(var u=t(e,o),i=0;i<l.length;i++){var s=n(l[i]);0===r[s].references&&(r[s].updater(),r.splice(s,1))}l=u}}},659(e){var r={};e.exports=function(e,n){var t=function(e){if(void 0===r[e]){var n=document.querySelector(e);if(window.HTMLIFrameElement&&n instanceof window.HTMLIFrameElement)try{n=n.contentDocument.head}catch(e){n=null}r[e]=n}return r[e]}(e);if(!t)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");t.appendChild(n)}},540(e){e.exports=function(e){var r=document.createElement("style");return e.setAttributes(r,e.attributes),e.insert(r,e.options),r}},56(e,r,n){e.exports=function(e){var r=n.nc;r&&e.setAttribute("nonce",r)}},825(e){e.exports=function(e){if("u"<typeof document)return{update:function(){},remove:function(){}};var r=e.insertStyleElement(e);return{update:function(n){var t,o,l;t="",n.supports&&(t+="@supports (".concat(n.supports,") {")),n.media&&(t+="@media ".concat(n.media," {")),(o=void 0!==n.layer)&&(t+="@layer".concat(n.layer.length>0?" ".concat(n.layer):""," {")),t+=n.css,o&&(t+="}"),n.media&&(t+="}"),n.supports&&(t+="}"),(l=n.sourceMap)&&"u">typeof btoa&&(t+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(l))))," */")),e.styleTagTransform(t,r,e.options)},remove:function(){var e;null===(e=r).parentNode||e.parentNode.removeChild(e)}}}},113(e){e.exports=function(e,r){if(r.styleSheet)r.styleSheet.cssText=e;else{for(;r.firstChild;)r.removeChild(r.firstChild);r.appendChild(document.createTextNode(e))}}},959(e,r,n){var t=n(72),o=n.n(t),l=n(825),a=n.n(l),c=n(659),u=n.n(c),i=n(56),s=n.n(i),p=n(540),f=n.n(p),d=n(113),m=n.n(d),v=n(646),k={};k.styleTagTransform=m(),k.setAttributes=s(),k.insert=u().bind(null,"head"),k.domAPI=a(),k.insertStyleElement=f(),o()(v.A,k),v.A&&v.A.locals&&v.A.locals}}]);