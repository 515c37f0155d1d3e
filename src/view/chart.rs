//! A plot of lines, dots and limits, as SVG.

use std::ops::Range;

use plotters::prelude::*;

use crate::base::text::clip;

const SIZE: (u32, u32) = (400, 260);
/// Told apart with any kind of colour vision.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(85, 96, 114),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
/// No measurement comes near it, and past it the library's arithmetic would overflow.
const LARGEST: f64 = 1e12;

pub type Point = (f64, f64);

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    /// A line with a dot at each point.
    Joined,
    Dots,
    /// A dashed line across the plot at each point's y, one up it at each x, or the one where the two are equal.
    Level,
    Upright,
    Diagonal,
}

pub struct Series {
    pub name: String,
    pub mark: Mark,
    colour: RGBColor,
    points: Vec<Point>,
}

pub struct Chart {
    pub title: &'static str,
    axes: [&'static str; 2],
    series: Vec<Series>,
    /// A series with no points takes one too, so that a run has the same colour in every chart.
    colours_taken: usize,
}

impl Chart {
    pub fn new(title: &'static str, axes: [&'static str; 2]) -> Self {
        Self { title, axes, series: Vec::new(), colours_taken: 0 }
    }

    pub fn with(mut self, mark: Mark, name: impl ToString, points: impl IntoIterator<Item = Point>) -> Self {
        let points: Vec<_> = points.into_iter().filter(|(x, y)| x.abs() < LARGEST && y.abs() < LARGEST).collect();
        let (name, colour) = (clip(&name.to_string(), 200), COLOURS[self.colours_taken % COLOURS.len()]);
        self.colours_taken += 1;
        self.series.extend((!points.is_empty()).then_some(Series { name, mark, colour, points }));
        self
    }

    /// Each series with its colour, for CSS.
    pub fn coloured(&self) -> impl Iterator<Item = (&Series, String)> {
        let css = |RGBColor(r, g, b)| format!("#{r:02x}{g:02x}{b:02x}");
        self.series.iter().map(move |series| (series, css(series.colour)))
    }

    /// `None` if it has no measurement.
    pub fn svg(&self) -> Option<String> {
        self.series.iter().find(|series| matches!(series.mark, Mark::Line | Mark::Joined | Mark::Dots))?;
        let mut svg = String::new();
        self.draw(&mut svg).ok()?;
        Some(svg)
    }

    /// From zero, so that small differences look small.
    fn range(&self, of: fn(&Point) -> f64) -> Range<f64> {
        let values = || self.series.iter().flat_map(|series| &series.points).map(of);
        let (least, most) = (values().fold(0.0, f64::min), values().fold(0.0, f64::max));
        least * 1.04..if most - least > 1e-6 { most * 1.04 } else { 1.0 }
    }

    fn draw(&self, svg: &mut String) -> Result<(), DrawingAreaErrorKind<std::io::Error>> {
        let (across, up) = (self.range(|point| point.0), self.range(|point| point.1));
        let area = SVGBackend::with_string(svg, SIZE).into_drawing_area();
        let mut plot = ChartBuilder::on(&area);
        plot.margin(8).margin_right(16).x_label_area_size(38).y_label_area_size(54);
        let mut plot = plot.build_cartesian_2d(across.clone(), up.clone())?;
        let plain = |value: &f64| format!("{}", (value * 1e6).round() / 1e6);
        (plot.configure_mesh().x_desc(self.axes[0]).y_desc(self.axes[1]).label_style(("sans-serif", 15)))
            .x_labels(7)
            .y_labels(6)
            .x_label_formatter(&plain)
            .y_label_formatter(&plain)
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .axis_style(BLACK.mix(0.4))
            .draw()?;
        for Series { mark, colour, points, .. } in &self.series {
            if matches!(mark, Mark::Line | Mark::Joined) {
                plot.draw_series(LineSeries::new(points.iter().copied(), colour.stroke_width(2)))?;
            }
            if matches!(mark, Mark::Joined | Mark::Dots) || (*mark == Mark::Line && points.len() == 1) {
                let (size, opacity) = if points.len() > 100 { (2, 0.35) } else { (4, 1.0) };
                plot.draw_series(points.iter().map(|point| Circle::new(*point, size, colour.mix(opacity).filled())))?;
            }
            for &(x, y) in points {
                let ends = match mark {
                    Mark::Level => [(across.start, y), (across.end, y)],
                    Mark::Upright => [(x, up.start), (x, up.end)],
                    Mark::Diagonal => [(0.0, 0.0), (x, y)],
                    _ => break,
                };
                plot.draw_series(DashedLineSeries::new(ends, 5, 4, colour.stroke_width(1)))?;
            }
        }
        area.present()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_has_its_colour_whether_or_not_those_before_it_have_points() {
        let second = |first: Option<Point>| {
            let chart = Chart::new("", ["", ""]).with(Mark::Line, "a", first).with(Mark::Line, "b", [(1.0, 1.0)]);
            let (_, colour) = chart.coloured().last().unwrap();
            assert!(chart.svg().unwrap().to_lowercase().contains(&colour));
            colour
        };
        assert_eq!(second(None), second(Some((2.0, 2.0))));
    }
}
