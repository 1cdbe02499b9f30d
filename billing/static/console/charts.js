const charts = JSON.parse(document.getElementById("charts").textContent);

for (const canvas of document.querySelectorAll("canvas[data-chart]")) {
  const along = canvas.dataset.axis;
  const across = along === "x" ? "y" : "x";
  new Chart(canvas, {
    type: "bar",
    data: charts[canvas.dataset.chart],
    options: {
      indexAxis: along,
      animation: false,
      maintainAspectRatio: false,
      maxBarThickness: 28,
      interaction: { mode: "index", axis: along, intersect: false },
      plugins: { legend: { position: "bottom", labels: { boxWidth: 12 } } },
      scales: {
        [along]: { stacked: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: along === "x" ? 24 : 0 } },
        [across]: { stacked: true, grid: { color: "#94a3b833" }, ticks: { precision: 0 } },
      },
    },
  });
}
