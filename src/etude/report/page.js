const config = { responsive: true, displaylogo: false, showSendToCloud: false };
const drawn = [...document.querySelectorAll(".figure")].map((element) =>
  Plotly.newPlot(element, { ...JSON.parse(element.nextElementSibling.textContent), config }),
);
Promise.all(drawn).then(() => document.body.classList.add("drawn"));
