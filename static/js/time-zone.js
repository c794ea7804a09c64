// Tells the server the browser's time zone. It is no module, so that it runs before the page is shown.
{
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const isKnown = () => document.cookie.split("; ").includes(`time_zone=${zone}`);
  const wasKnown = isKnown();
  document.cookie = `time_zone=${zone}; path=/; max-age=31536000; samesite=lax`;

  // With cookies blocked, or a zone that the server does not know, loading again would never end.
  const { drawnIn } = document.currentScript.dataset;
  if (drawnIn && drawnIn !== zone && !wasKnown && isKnown()) location.reload();
}
