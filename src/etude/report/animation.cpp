#include "etude/report/animation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace etude::report {

plotly::Json animate(const Vector& time, const std::function<plotly::Json(Eigen::Index)>& moved,
                     std::size_t traces, plotly::Json& layout) {
  const Eigen::Index count = std::min<Eigen::Index>(time.size(), 121);
  const double seconds = std::clamp(time[time.size() - 1] - time[0], 2.0, 10.0);
  plotly::Json controls = plotly::Json::parse(R"({
    "sliders": [{"x": 0.12, "len": 0.88, "y": 0, "pad": {"t": 36}, "ticklen": 0, "minorticklen": 0,
                 "font": {"color": "white", "size": 1}, "steps": [],
                 "currentvalue": {"prefix": "t = ", "suffix": " s", "xanchor": "right", "offset": 2,
                                  "font": {"color": "#5b6672", "size": 12}}}],
    "updatemenus": [{"type": "buttons", "showactive": false, "x": 0, "y": 0, "xanchor": "left",
                     "yanchor": "top", "pad": {"t": 46},
                     "buttons": [{"label": "Play", "method": "animate"}]}]})");
  plotly::Json motion = plotly::Json::parse(
      R"({"mode": "immediate", "frame": {"duration": 0, "redraw": false}, "transition": {"duration": 0}})");
  motion["frame"]["redraw"] = layout.contains("scene");  // 3D traces have no transitions
  plotly::Json frames;
  for (Eigen::Index i = 0; i < count; ++i) {
    const Eigen::Index row = i * (time.size() - 1) / (count - 1);
    plotly::Json frame{{"name", std::to_string(i)}};
    frame["data"] = moved(row);
    for (std::size_t trace = traces - frame["data"].size(); trace < traces; ++trace)
      frame["traces"].push_back(trace);
    controls["sliders"][0]["steps"].push_back(
        {{"label", fmt::format("{:.2f}", time[row])},
         {"method", "animate"},
         {"args", plotly::Json::array({plotly::Json::array({frame["name"]}), motion})}});
    frames.push_back(std::move(frame));
  }
  motion["frame"]["duration"] = 1000 * seconds / static_cast<double>(count);
  controls["updatemenus"][0]["buttons"][0]["args"] = plotly::Json::array({nullptr, motion});
  layout.update(controls);
  return frames;
}

}  // namespace etude::report
