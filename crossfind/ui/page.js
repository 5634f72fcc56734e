// Streamlit runs this again on each page, and the listeners must be added only once.
if (!window.crossfindListens) {
  window.crossfindListens = true;

  // A file pasted or dropped anywhere goes to the page's uploader.
  const upload = (event, files) => {
    const input = document.querySelector('[data-testid="stFileUploaderDropzoneInput"]');
    if (!input || !files.length) return;
    event.preventDefault();
    input.files = files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  };
  document.addEventListener("paste", (event) => upload(event, event.clipboardData.files));
  document.addEventListener("dragover", (event) => event.preventDefault());
  document.addEventListener("drop", (event) => event.defaultPrevented || upload(event, event.dataTransfer.files));

  // A click on a waveform or a moment plays from there.
  document.addEventListener("click", (event) => {
    const target = event.target.closest("[data-start]");
    const player = target && target.closest(".hit").querySelector("audio, video");
    if (!player) return;
    const box = target.getBoundingClientRect();
    const { start, end = start } = target.dataset;
    const time = Number(start) + ((event.clientX - box.left) / box.width) * (end - start);
    if (player.dataset.clips) player.src = `${player.dataset.clips}?start=${time}`;
    else player.currentTime = time;
    player.play();
  });
}
