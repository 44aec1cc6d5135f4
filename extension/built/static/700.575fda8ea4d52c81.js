"use strict";(self.rspackChunkukernel_jupyterlab=self.rspackChunkukernel_jupyterlab||[]).push([[700],{646(e,r,n){var t=n(601),o=n.n(t),a=n(314),l=(n.n(a))()(o());l.push([e.id,`/* The hues are those of the listings in ukernel's own output. */
body {
  --ukernel-blue: #1a66c2;
  --ukernel-green: #17803d;
  --ukernel-amber: #a86400;
  --ukernel-purple: #8a3cc4;
  --ukernel-teal: #007c80;
}

body[data-jp-theme-light='false'] {
  --ukernel-blue: #6cb2ff;
  --ukernel-green: #5fcf86;
  --ukernel-amber: #f0b040;
  --ukernel-purple: #cf9bf5;
  --ukernel-teal: #4fd0d4;
}

.ukernel-value,
.ukernel-place {
  color: var(--ukernel-blue);
}

.ukernel-datatype,
.ukernel-text {
  color: var(--ukernel-green);
}

.ukernel-command,
.ukernel-flag {
  color: var(--ukernel-teal);
}

.ukernel-undef {
  color: var(--ukernel-amber);
}

.ukernel-poison {
  color: var(--ukernel-purple);
}

.ukernel-op,
.ukernel-place,
.ukernel-command,
.ukernel-undef,
.ukernel-poison {
  font-weight: 700;
}

.ukernel-remark {
  color: var(--jp-content-font-color2);
  font-style: italic;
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
`,""]),n.d(r,{},{A:l})},314(e){e.exports=function(e){var r=[];return r.toString=function(){return this.map(function(r){var n="",t=void 0!==r[5];return r[4]&&(n+="@supports (".concat(r[4],") {")),r[2]&&(n+="@media ".concat(r[2]," {")),t&&(n+="@layer".concat(r[5].length>0?" ".concat(r[5]):""," {")),n+=e(r),t&&(n+="}"),r[2]&&(n+="}"),r[4]&&(n+="}"),n}).join("")},r.i=function(e,n,t,o,a){"string"==typeof e&&(e=[[null,e,void 0]]);var l={};if(t)for(var c=0;c<this.length;c++){var u=this[c][0];null!=u&&(l[u]=!0)}for(var s=0;s<e.length;s++){var i=[].concat(e[s]);t&&l[i[0]]||(void 0!==a&&(void 0===i[5]||(i[1]="@layer".concat(i[5].length>0?" ".concat(i[5]):""," {").concat(i[1],"}")),i[5]=a),n&&(i[2]&&(i[1]="@media ".concat(i[2]," {").concat(i[1],"}")),i[2]=n),o&&(i[4]?(i[1]="@supports (".concat(i[4],") {").concat(i[1],"}"),i[4]=o):i[4]="".concat(o)),r.push(i))}},r}},601(e){e.exports=function(e){return e[1]}},72(e){var r=[];function n(e){for(var n=-1,t=0;t<r.length;t++)if(r[t].identifier===e){n=t;break}return n}function t(e,t){for(var o={},a=[],l=0;l<e.length;l++){var c=e[l],u=t.base?c[0]+t.base:c[0],s=o[u]||0,i="".concat(u," ").concat(s);o[u]=s+1;var p=n(i),f={css:c[1],media:c[2],sourceMap:c[3],supports:c[4],layer:c[5]};if(-1!==p)r[p].references++,r[p].updater(f);else{var d=function(e,r){var n=r.domAPI(r);return n.update(e),function(r){r?(r.css!==e.css||r.media!==e.media||r.sourceMap!==e.sourceMap||r.supports!==e.supports||r.layer!==e.layer)&&n.update(e=r):n.remove()}}(f,t);t.byIndex=l,r.splice(l,0,{identifier:i,updater:d,references:1})}a.push(i)}return a}e.exports=function(e,o){var a=t(e=e||[],o=o||{});return function(e){e=e||[];for(var l=0;l<a.length;l++){var c=n(a[l]);r[c].references--}for(var u=t(e,o),s=0;s<a.length;s++){var i=n(a[s]);0===r[i].references&&(r[i].updater(),r.splice(i,1))}a=u}}},659(e){var r={};e.exports=function(e,n){var t=function(e){if(void 0===r[e]){var n=document.querySelector(e);if(window.HTMLIFrameElement&&n instanceof window.HTMLIFrameElement)try{n=n.contentDocument.head}catch(e){n=null}r[e]=n}return r[e]}(e);if(!t)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");t.appendChild(n)}},540(e){e.exports=function(e){var r=document.createElement("style");return e.setAttributes(r,e.attributes),e.insert(r,e.options),r}},56(e,r,n){e.exports=function(e){var r=n.nc;r&&e.setAttribute("nonce",r)}},825(e){e.exports=function(e){if("u"<typeof document)return{update:function(){},remove:function(){}};var r=e.insertStyleElement(e);return{update:function(n){var t,o,a;t="",n.supports&&(t+="@supports (".concat(n.supports,") {")),n.media&&(t+="@media ".concat(n.media," {")),(o=void 0!==n.layer)&&(t+="@layer".concat(n.layer.length>0?" ".concat(n.layer):""," {")),t+=n.css,o&&(t+="}"),n.media&&(t+="}"),n.supports&&(t+="}"),(a=n.sourceMap)&&"u">typeof btoa&&(t+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(a))))," */")),e.styleTagTransform(t,r,e.options)},remove:function(){var e;null===(e=r).parentNode||e.parentNode.removeChild(e)}}}},113(e){e.exports=function(e,r){if(r.styleSheet)r.styleSheet.cssText=e;else{for(;r.firstChild;)r.removeChild(r.firstChild);r.appendChild(document.createTextNode(e))}}},959(e,r,n){var t=n(72),o=n.n(t),a=n(825),l=n.n(a),c=n(659),u=n.n(c),s=n(56),i=n.n(s),p=n(540),f=n.n(p),d=n(113),v=n.n(d),m=n(646),h={};h.styleTagTransform=v(),h.setAttributes=i(),h.insert=u().bind(null,"head"),h.domAPI=l(),h.insertStyleElement=f(),o()(m.A,h),m.A&&m.A.locals&&m.A.locals}}]);