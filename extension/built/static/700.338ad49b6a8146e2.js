"use strict";(self.rspackChunkukernel_jupyterlab=self.rspackChunkukernel_jupyterlab||[]).push([[700],{646(e,n,r){var t=r(601),o=r.n(t),a=r(314),l=(r.n(a))()(o());l.push([e.id,`/* The hues are those of the listings in ukernel's own output. */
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
`,""]),r.d(n,{},{A:l})},314(e){e.exports=function(e){var n=[];return n.toString=function(){return this.map(function(n){var r="",t=void 0!==n[5];return n[4]&&(r+="@supports (".concat(n[4],") {")),n[2]&&(r+="@media ".concat(n[2]," {")),t&&(r+="@layer".concat(n[5].length>0?" ".concat(n[5]):""," {")),r+=e(n),t&&(r+="}"),n[2]&&(r+="}"),n[4]&&(r+="}"),r}).join("")},n.i=function(e,r,t,o,a){"string"==typeof e&&(e=[[null,e,void 0]]);var l={};if(t)for(var c=0;c<this.length;c++){var i=this[c][0];null!=i&&(l[i]=!0)}for(var u=0;u<e.length;u++){var s=[].concat(e[u]);t&&l[s[0]]||(void 0!==a&&(void 0===s[5]||(s[1]="@layer".concat(s[5].length>0?" ".concat(s[5]):""," {").concat(s[1],"}")),s[5]=a),r&&(s[2]&&(s[1]="@media ".concat(s[2]," {").concat(s[1],"}")),s[2]=r),o&&(s[4]?(s[1]="@supports (".concat(s[4],") {").concat(s[1],"}"),s[4]=o):s[4]="".concat(o)),n.push(s))}},n}},601(e){e.exports=function(e){return e[1]}},72(e){var n=[];function r(e){for(var r=-1,t=0;t<n.length;t++)if(n[t].identifier===e){r=t;break}return r}function t(e,t){for(var o={},a=[],l=0;l<e.length;l++){var c=e[l],i=t.base?c[0]+t.base:c[0],u=o[i]||0,s="".concat(i," ").concat(u);o[i]=u+1;var p=r(s),f={css:c[1],media:c[2],sourceMap:c[3],supports:c[4],layer:c[5]};if(-1!==p)n[p].references++,n[p].updater(f);else{var d=function(e,n){var r=n.domAPI(n);return r.update(e),function(n){n?(n.css!==e.css||n.media!==e.media||n.sourceMap!==e.sourceMap||n.supports!==e.supports||n.layer!==e.layer)&&r.update(e=n):r.remove()}}(f,t);t.byIndex=l,n.splice(l,0,{identifier:s,updater:d,references:1})}a.push(s)}return a}e.exports=function(e,o){var a=t(e=e||[],o=o||{});return function(e){e=e||[];for(var l=0;l<a.length;l++){var c=r(a[l]);n[c].references--}for(var i=t(e,o),u=0;u<a.length;u++){var s=r(a[u]);0===n[s].references&&(n[s].updater(),n.splice(s,1))}a=i}}},659(e){var n={};e.exports=function(e,r){var t=function(e){if(void 0===n[e]){var r=document.querySelector(e);if(window.HTMLIFrameElement&&r instanceof window.HTMLIFrameElement)try{r=r.contentDocument.head}catch(e){r=null}n[e]=r}return n[e]}(e);if(!t)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");t.appendChild(r)}},540(e){e.exports=function(e){var n=document.createElement("style");return e.setAttributes(n,e.attributes),e.insert(n,e.options),n}},56(e,n,r){e.exports=function(e){var n=r.nc;n&&e.setAttribute("nonce",n)}},825(e){e.exports=function(e){if("u"<typeof document)return{update:function(){},remove:function(){}};var n=e.insertStyleElement(e);return{update:function(r){var t,o,a;t="",r.supports&&(t+="@supports (".concat(r.supports,") {")),r.media&&(t+="@media ".concat(r.media," {")),(o=void 0!==r.layer)&&(t+="@layer".concat(r.layer.length>0?" ".concat(r.layer):""," {")),t+=r.css,o&&(t+="}"),r.media&&(t+="}"),r.supports&&(t+="}"),(a=r.sourceMap)&&"u">typeof btoa&&(t+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(a))))," */")),e.styleTagTransform(t,n,e.options)},remove:function(){var e;null===(e=n).parentNode||e.parentNode.removeChild(e)}}}},113(e){e.exports=function(e,n){if(n.styleSheet)n.styleSheet.cssText=e;else{for(;n.firstChild;)n.removeChild(n.firstChild);n.appendChild(document.createTextNode(e))}}},959(e,n,r){var t=r(72),o=r.n(t),a=r(825),l=r.n(a),c=r(659),i=r.n(c),u=r(56),s=r.n(u),p=r(540),f=r.n(p),d=r(113),m=r.n(d),v=r(646),h={};h.styleTagTransform=m(),h.setAttributes=s(),h.insert=i().bind(null,"head"),h.domAPI=l(),h.insertStyleElement=f(),o()(v.A,h),v.A&&v.A.locals&&v.A.locals}}]);